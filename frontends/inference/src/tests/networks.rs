//! What PyTorch exports: activations, normalisations, masks, recurrent layers and embeddings.

use super::graphs::{assert_gives, assert_near, assert_refused, load, model, outputs, proto};
use super::trees::{assert_within_error, encrypted, public, small};
use crate::operators::SQUARINGS;
use compiler::prelude::Tensor;
use rten_onnx::onnx::{AttributeProto, GraphProto};
use std::iter::zip;

const ROWS: [f64; 6] = [-3.0, 0.5, 2.0, 1.25, -0.75, 4.0];

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

fn softmax(scores: &[f64]) -> Vec<f64> {
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

/// Returns the operators of a model's body that do more than copy or scale a value.
fn operators(text: &str) -> Vec<String> {
    let model = model(text);
    let all = model.layers().unwrap().network.nodes.iter().map(|node| node.operator.clone());
    all.filter(|operator| !["Identity", "Mul"].contains(&&**operator)).collect()
}

#[test]
fn an_activation_that_is_spelled_out_is_one_function() {
    let gelu = |x: f64| x / 2.0 * (1.0 + libm::erf(x / 2_f64.sqrt()));
    let by_tanh = |x: f64| x / 2.0 * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh());
    let cases: [(_, _, &dyn Fn(f64) -> f64); 5] = [
        ("s = Sigmoid x; y = Mul s x", "Swish", &|x| x * sigmoid(x)),
        ("k = Mul x 1.75; s = Sigmoid k; y = Mul x s", "Swish", &|x| x * sigmoid(1.75 * x)),
        (
            "d = Div x 1.4142135; e = Erf d; a = Add e 1.0; h = Mul 0.5 x; y = Mul h a",
            "Gelu",
            &gelu,
        ),
        (
            "q = Mul x x; c = Mul x q; k = Mul 0.044715 c; s = Add x k; u = Mul 0.7978846 s; t = Tanh u; \
             a = Add 1.0 t; p = Mul x a; y = Mul 0.5 p",
            "Gelu",
            &by_tanh,
        ),
        ("p = Softplus x; g = Greater x 20.0; y = Where g x p", "Softplus", &|x| x.exp().ln_1p()),
    ];
    for (lines, operator, formula) in cases {
        let text = format!("float N,3: {lines}");
        assert_gives(&text, &ROWS, &ROWS.map(formula));
        assert!(operators(&text).iter().filter(|own| *own != "Div").eq([operator]), "{lines}");
    }
    let other_gate = "float N,3: a = Add x 1.0; s = Sigmoid a; y = Mul s x";
    assert_gives(other_gate, &ROWS, &ROWS.map(|x| x * sigmoid(x + 1.0)));
}

#[test]
fn a_layer_normalization_has_its_centring_in_the_weights_however_it_is_written() {
    let normalize = |row: &[f64]| {
        let sums = [row[0] + 2.0 * row[1] + 0.5, row[2] - row[0], 3.0 * row[1] - 1.0];
        let mean = sums.iter().sum::<f64>() / 3.0;
        let variance = sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f64>() / 3.0;
        sums.map(|sum| 2.0 * (sum - mean) / (variance + 0.25).sqrt())
    };
    let expected = Vec::from_iter(ROWS.chunks(3).flat_map(normalize));
    for lines in [
        "y = LayerNormalization h [2.0,2.0,2.0] epsilon=0.25",
        "m = ReduceMean h axes=[-1]; c = Sub h m; q = Pow c 2.0; v = ReduceMean q axes=[-1]; e = Add v 0.25; \
         r = Sqrt e; n = Div c r; y = Mul n 2.0",
    ] {
        let layer = "h = Gemm x 3x3[1.0,2.0,0.0,-1.0,0.0,1.0,0.0,3.0,0.0] [0.5,0.0,-1.0] transB=1";
        let text = format!("float N,3: {layer}; {lines}");
        assert_gives(&text, &ROWS, &expected);
        assert_eq!(operators(&text), ["Gemm", "RMSNormalization"]);
    }
    assert_refused("float N,3: y = LayerNormalization x [1.0] axis=0", "across the rows");
}

#[test]
fn every_way_to_write_a_constant_mask_hides_the_same_scores() {
    let weighed = |row: &[f64]| 2.0 * softmax(&[row[0], row[2]])[0] + 1.0;
    for lines in [
        "s = Add x [0.0,-inf,0.0]",
        "s = Add x [0.0,-1e9,0.0]",
        "s = Where bool[0,1,0] -inf x",
        "s = Where bool[1,0,1] x -1e9",
        "m = Where bool[0,1,0] -inf 0.0; s = Add m x",
    ] {
        let text = format!("float N,3: {lines}; p = Softmax s; y = MatMul p [3.0,9.0,1.0]");
        assert_gives(&text, &ROWS, &Vec::from_iter(ROWS.chunks(3).map(weighed)));
        let model = model(&text);
        let nodes = &model.layers().unwrap().network.nodes;
        assert!(nodes.iter().any(|node| node.operator == "Softmax" && node.inputs.len() == 2));
    }
}

#[test]
fn an_inner_softmax_takes_its_squarings_from_the_sample() {
    let squarings = |rows: &[f64]| {
        let mut model = model("float N,3: p = Softmax x; y = MatMul p [3.0,2.0,1.0]");
        model.tune(rows).unwrap();
        model.layers().unwrap().network.nodes[0].integer(SQUARINGS, -1)
    };
    assert_eq!([&[101.0, 100.0, 99.0][..], &ROWS, &[12.0, 0.0, -12.0]].map(squarings), [0, 1, 3]);
}

#[test]
fn an_inner_softmax_with_a_mask_and_squarings_runs_encrypted() {
    let model = public(
        "float N,4: s = Add x [0.0,0.0,-inf,0.0]; p = Softmax s; y = MatMul p [3.0,2.0,9.0,1.0]",
    );
    let rows = [3.0, -2.0, 1.0, 0.0, -3.0, 3.0, 0.0, 2.5];
    let mut compiler = small(&model).rows(2).error(0.05);
    compiler.calibrate(&rows).unwrap();
    for (found, row) in zip(encrypted(&compiler.compile().unwrap(), &rows), rows.chunks(4)) {
        let shares = softmax(&[row[0], row[1], row[3]]);
        assert!((found - (3.0 * shares[0] + 2.0 * shares[1] + shares[2])).abs() <= 0.05, "{found}");
    }
}

#[test]
fn an_lstm_runs_both_directions_from_states_that_repeat_for_each_row() {
    let text = "float N,3,1: t = Transpose x perm=[1,0,2]; n = Shape x end=1; s = Concat [2] n [1] axis=0; z = Expand 0.25 s; \
                y h c = LSTM t 2x4x1[0.5,-1.0,0.25,1.0,1.0,0.5,-0.5,2.0] 2x4x1[1.0,0.5,-1.0,0.5,0.25,1.0,1.0,-1.0] _ _ z z \
                direction=bidirectional hidden_size=1";
    let run = |inputs: Vec<f64>, weights: [f64; 4], feedback: [f64; 4]| {
        let mut hidden = vec![0.25];
        let mut cell = 0.25;
        for x in inputs {
            let gate =
                |index: usize| weights[index] * x + feedback[index] * hidden[hidden.len() - 1];
            cell = sigmoid(gate(2)) * cell + sigmoid(gate(0)) * gate(3).tanh();
            hidden.push(sigmoid(gate(1)) * cell.tanh());
        }
        (hidden, cell)
    };
    let all_outputs = |row: &[f64]| {
        let (ahead, cell_ahead) = run(row.into(), [0.5, -1.0, 0.25, 1.0], [1.0, 0.5, -1.0, 0.5]);
        let reversed = row.iter().rev().copied().collect();
        let (back, cell_back) = run(reversed, [1.0, 0.5, -0.5, 2.0], [0.25, 1.0, 1.0, -1.0]);
        [
            ahead[1], back[3], ahead[2], back[2], ahead[3], back[1], ahead[3], back[3], cell_ahead,
            cell_back,
        ]
    };
    assert_gives(text, &ROWS, &Vec::from_iter(ROWS.chunks(3).flat_map(all_outputs)));

    let layer = "y = RNN x 1x1x1[1.0] 1x1x1[1.0]";
    assert_refused(&format!("float N,3,1: {layer}"), "across the rows");
    assert_refused(&format!("float 1,3,1: {layer} _ int32[1,1,1]"), "not packed ones");
    assert_refused(&format!("float 1,3,1: {layer} activations=[Softsign]"), "are not supported");
}

const TABLE: &str = "4x2[0.5,-1.0,2.0,0.25,-0.75,1.5,1.0,3.0]";

#[test]
fn an_embedding_is_looked_up_under_encryption_and_refuses_a_token_past_its_table() {
    use pozzolan::prelude::ModelError;
    let text = format!(
        "int64 N,2: e = Gather {TABLE} x; p = Equal x 0; k = Not p; f = Cast k to=float; u = Unsqueeze f [2]; \
         m = Mul e u; s = Shape x; r = ReduceSum m [2] keepdims=0; y = Reshape r s"
    );
    let mut compiler = small(&public(&text)).rows(2);
    compiler.calibrate(&[1.0, 1.0]).unwrap();
    let plan = compiler.compile().unwrap();
    assert_within_error(&encrypted(&plan, &[3.0, 0.0, 1.0, 2.0]), &[4.0, 0.0, 2.25, 0.75]);
    assert!(plan.client().disclosures()[0].contains("stays with the server"));
    for token in [4.0, -1.0] {
        let refusal = plan.client().check(&[1.0, token]).unwrap_err();
        assert!(matches!(refusal, ModelError::UnknownCategory { row: 0, input: 1, .. }));
    }
}

#[test]
fn padding_is_hidden_from_a_softmax_row_by_row() {
    let start = format!("int64 N,3: e = Gather {TABLE} x; s = MatMul e [1.0,1.0]; p = Equal x 0");
    let expected = [softmax(&[2.25, 4.0])[0], softmax(&[0.75, 2.25, 4.0])[0]];
    for lines in ["h = Where p -inf s", "m = Where p -inf 0.0; r = Reshape m [-1,3]; h = Add s r"] {
        let text = format!("{start}; {lines}; a = Softmax h; y = MatMul a [1.0,0.0,0.0]");
        assert_gives(&text, &[1.0, 0.0, 3.0, 2.0, 1.0, 3.0], &expected);
    }
    assert_refused(&format!("{start}; m = Where p -inf 0.0; y = Mul s m"), "an infinity");
}

#[test]
fn a_repeat_or_a_pad_of_the_rows_is_refused_and_an_empty_list_joins_a_shape() {
    for lines in [
        "y = Tile x [2,1]",
        "y = Pad x [1,0,0,0]",
        "y = Trilu x",
        "y = Einsum x x equation=ai,bi->ab",
    ] {
        let mut model = proto(&format!("float N,3: {}", lines.replace("->", "~")));
        for attribute in &mut model.graph.as_mut().unwrap().node[0].attribute {
            attribute.s = attribute.s.take().map(|text| text.replace('~', "->"));
        }
        assert!(load(&model).unwrap_err().contains("across the rows"), "{lines}");
    }
    let rest = "float N,3: s = Shape x; e = Slice s [2] [9]";
    assert_gives(&format!("{rest}; t = Concat s e [1] axis=0; y = Reshape x t"), &ROWS, &ROWS);
    assert_refused(&format!("{rest}; y = Reshape x e"), "one of its inputs is empty");
}

#[test]
fn only_the_branch_that_a_constant_condition_takes_is_computed() {
    let with_branches = |text: &str| {
        let mut model = proto(text);
        let nodes = &mut model.graph.as_mut().unwrap().node;
        for (name, lines) in
            [("then_branch", "a = Squeeze x axes=[1]"), ("else_branch", "b = Neg x")]
        {
            let branch = proto(&format!("float N: {lines}")).graph.unwrap();
            let branch = Some(GraphProto { input: Vec::new(), ..branch });
            let attribute =
                AttributeProto { name: Some(name.into()), g: branch, ..Default::default() };
            nodes.last_mut().unwrap().attribute.push(attribute);
        }
        load(&model)
    };
    let by_size =
        |width: usize| format!("float N,{width}: s = Shape x start=1; c = Equal s [1]; y = If c");
    assert_eq!(outputs(&with_branches(&by_size(1)).unwrap(), &ROWS).unwrap(), ROWS);
    assert_eq!(outputs(&with_branches(&by_size(3)).unwrap(), &ROWS).unwrap(), ROWS.map(|x| -x));
    let refusal = with_branches("float N,1: c = Greater x 0.0; y = If c").unwrap_err();
    assert!(refusal.contains("its condition depends on the input"), "{refusal}");
}

#[test]
fn a_label_is_traced_back_to_the_scores_that_decide_it() {
    let decide = |lines: &str, logits: &[f64]| {
        let decision =
            model(&format!("float N,{}: {lines}", logits.len())).imported.tail.decision()?;
        let scores = decision.scores(&Tensor::new(&[1, logits.len()], logits)).to_vec()?;
        let label =
            decision.tail.finish(&scores)?.concat().iter().map(ToString::to_string).collect();
        crate::error::Outcome::<(_, Vec<_>)>::Ok((scores, label))
    };
    let labelled = "i = ArgMax p axis=1; l = Gather [7,8,9] i -> p l";
    let binary = "s = Sigmoid x; r = Sub 1.0 s; p = Concat r s axis=1";
    for (lines, logits, scores, label) in [
        (format!("p = Softmax x; {labelled}"), &ROWS[..3], &ROWS[..3], "9"),
        (format!("{binary}; {labelled}"), &[0.5], &[0.0, 0.5], "8"),
        ("i = ArgMin x axis=1".into(), &[2.0, 1.0], &[-2.0, -1.0], "1"),
        ("y = Neg x".into(), &[2.0, 1.0], &[2.0, 1.0], "0"),
    ] {
        let (found, labels) = decide(&lines, logits).unwrap();
        assert_near(&found, scores, &lines);
        assert_eq!(labels, [label]);
    }
    assert!(
        decide("y = Neg x", &[1.0]).is_err() && decide("y = Greater x 0.0", &[1.0, 2.0]).is_err()
    );
}

/// Returns the tail of all the nodes of a text, whose input is one row of so many logits.
fn whole_tail(lines: &str, width: usize) -> crate::tail::Tail {
    let bytes = proto(&format!("float 1,{width}: {lines}")).write_buf().unwrap();
    let network = crate::onnx::read(&bytes, None).unwrap().network;
    let logits = crate::value::Value::rows(Tensor::new(&[1, 1, width], &vec![0.0; width]));
    crate::tail::Tail::new(network, vec![logits.unwrap()]).unwrap()
}

#[test]
fn the_scores_of_a_label_follow_sums_moves_and_constants() {
    let lines = "a = Slice x [0] [1] [1]; b = Gather x [2,1] axis=1; d = Sub b a; m = Mul [2.0,3.0] d; n = Neg a; \
                 c = Concat m n 1x1[0.5] axis=1; s = Sum c a 1.0; i = ArgMax s axis=1";
    let decision = whole_tail(lines, 3).decision().unwrap();
    let scores = decision.scores(&Tensor::new(&[1, 3], &[1.0, 10.0, 100.0]));
    assert_eq!(scores.to_vec().unwrap(), [200.0, 29.0, 1.0, 2.5]);
    assert!(whole_tail("m = Mul x x; i = ArgMax m axis=1", 3).decision().is_err());
}

#[test]
fn a_label_among_many_classes_takes_no_weight_for_each_pair() {
    const CLASSES: usize = 100_000;
    let model = model(&format!("float N,{CLASSES}: p = Softmax x; i = ArgMax p axis=1"));
    let mut row = vec![0.0; CLASSES];
    row[76_543] = 1.0;
    assert_eq!(model.predict_labels(&row).unwrap()[0][0].to_string(), "76543");
}
