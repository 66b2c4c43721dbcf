//! Small ONNX models, written out here.

use pozzolan::prelude::*;
use rten_onnx::onnx::*;

/// A graph in which each node reads the one before it.
pub(crate) struct Layers(GraphProto);

impl Layers {
    pub(crate) fn new(shape: &[i64]) -> Self {
        let dim = shape.iter().map(|&size| Dimension { dim_value: Some(size), dim_param: None });
        let shape = Some(TensorShapeProto { dim: dim.collect() });
        let tensor_type = Some(TypeProtoTensor { elem_type: Some(DataType::FLOAT), shape });
        let r#type = Some(TypeProto { tensor_type, sequence: None });
        Self(GraphProto {
            input: vec![ValueInfoProto { name: Some("y0".into()), r#type }],
            ..Default::default()
        })
    }

    /// One more node, with weights of these shapes. They lie from -1 to 1, and all differ.
    pub(crate) fn then(
        mut self,
        operator: &str,
        weights: &[&[i64]],
        attributes: &[(&str, &[i64])],
    ) -> Self {
        let (graph, index) = (&mut self.0, |graph: &GraphProto| format!("y{}", graph.node.len()));
        let mut input = vec![index(graph)];
        for dims in weights {
            let number = graph.initializer.len() as i64;
            let weight = |at: i64| ((7 * at * at + 1000 * number + 1) as f32).sin();
            input.push(format!("w{number}"));
            graph.initializer.push(TensorProto {
                name: input.last().cloned(),
                dims: dims.to_vec(),
                data_type: Some(DataType::FLOAT),
                float_data: (0..dims.iter().product()).map(weight).collect(),
                ..Default::default()
            });
        }
        let attribute = attributes.iter().map(|&(name, ints)| AttributeProto {
            name: Some(name.into()),
            ints: ints.into(),
            ..Default::default()
        });
        let norm = AttributeProto {
            name: Some("norm".into()),
            s: Some("L1".into()),
            ..Default::default()
        };
        let attribute = attribute.chain((operator == "Normalizer").then_some(norm)).collect();
        let op_type = Some(operator.into());
        let output = vec![format!("y{}", graph.node.len() + 1)];
        graph.node.push(NodeProto { op_type, input, output, attribute, ..Default::default() });
        self
    }

    pub(crate) fn model(mut self) -> Model {
        self.0
            .output
            .push(ValueInfoProto { name: Some(format!("y{}", self.0.node.len())), r#type: None });
        let opset_import = vec![OperatorSetIdProto { domain: None, version: Some(13) }];
        let model = ModelProto { graph: Some(self.0), opset_import, ..Default::default() };
        Model::from_bytes(&model.write_buf().unwrap()).unwrap()
    }
}
