//! Hoisting of clear arithmetic: `(c * p) * q` becomes `c * (p * q)`, and likewise for sums.

use crate::*;

/// The encrypted operand of a sum or a product and the clear one, if it has one of each. The encrypted
/// one of a difference comes first.
fn sides(graph: &Graph, node: &Node) -> Option<(usize, usize)> {
    let is_mixed = |c: usize, p: usize| graph[c].encrypted && !graph[p].encrypted;
    match (&node.op, &node.operands[..]) {
        (Op::Add | Op::Multiply, &[c, p] | &[p, c]) if is_mixed(c, p) => Some((c, p)),
        (Op::Subtract, &[c, p]) if is_mixed(c, p) => Some((c, p)),
        _ => None,
    }
}

pub(super) fn run(graph: &Graph) -> Graph {
    let uses = graph.uses();
    graph.rewrite(|new, node, id| {
        let is_sole = sides(graph, &graph[id]).is_some_and(|(inner, _)| uses[inner] == 1);
        let outer = sides(new, &node).filter(|_| is_sole);
        let Some(((inner, q), (c, p))) = outer.and_then(|it| Some((it, sides(new, &new[it.0])?)))
        else {
            return new.push(node);
        };
        let (op, left, right) = match (new[inner].op.clone(), &node.op) {
            (Op::Multiply, Op::Multiply) => {
                (Op::Multiply, c, new.step(&node, Op::Multiply, &[p, q]))
            }
            (first @ (Op::Add | Op::Subtract), Op::Add | Op::Subtract) => {
                let op =
                    if first.operator() == node.op.operator() { Op::Add } else { Op::Subtract };
                (first, c, new.step(&node, op, &[p, q]))
            }
            // `(c + p) * q`, where `c` can take the product in.
            (first @ (Op::Add | Op::Subtract), Op::Multiply) if is_scaled(new, &new[c]) => {
                let [c, p] = [c, p].map(|term| new.step(&node, Op::Multiply, &[term, q]));
                (first, c, p)
            }
            _ => return new.push(node),
        };
        new.push(Node { op, operands: vec![left, right], ..node })
    })
}

fn is_scaled(graph: &Graph, node: &Node) -> bool {
    matches!(node.op, Op::Linear(_))
        || matches!(node.op, Op::Multiply) && sides(graph, node).is_some()
}

#[cfg(test)]
mod tests {
    use crate::passes::testing::*;

    #[test]
    fn clear_operands_meet_each_other_first() {
        let (c, p) = (real("c", &[2, 3]), Tensor::clear("p", &[3], -1.0..=1.0));
        let products = through(&traced(&(0.5 * (&c * &p) * &p)), super::run);
        assert_eq!(count(&products, Operator::Multiply), 1);
        let sums = through(&traced(&(&c - &p + 2.0 - 0.25 + &p)), super::run);
        assert_eq!(count(&sums, Operator::Subtract) + count(&sums, Operator::Add), 1);
        let affine = through(&traced(&((&c * &p - 1.0) * 0.3)), |it| {
            super::run(&crate::passes::tidied(&super::run(it)))
        });
        assert_eq!(count(&affine, Operator::Multiply), 1);
    }

    #[test]
    fn a_result_with_another_use_and_a_reversed_difference_stay() {
        let scaled = real("c", &[3]) * 0.5;
        let graph = through(&traced(&(&scaled * 0.3 + (1.0 - &scaled + 2.0))), super::run);
        assert_eq!([Operator::Multiply, Operator::Add].map(|it| count(&graph, it)), [2, 2]);
    }
}
