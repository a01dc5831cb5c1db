//! Makes an ONNX transformer give every layer's hidden states, and not only the last one's.

use anyhow::{Result, ensure};
use prost::Message;

/// As much of ONNX's protobuf as that needs.
#[derive(Message)]
struct ModelProto {
    #[prost(message, required, tag = "7")]
    graph: GraphProto,
}

#[derive(Message)]
struct GraphProto {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<NodeProto>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<ValueInfoProto>,
}

#[derive(Message)]
struct NodeProto {
    #[prost(string, repeated, tag = "2")]
    outputs: Vec<String>,
}

#[derive(Message)]
struct ValueInfoProto {
    #[prost(string, tag = "1")]
    name: String,
}

/// Adds the inner layers as outputs, and gives their names. Protobuf merges what is appended to a message.
pub fn expose(onnx: &mut Vec<u8>) -> Result<Vec<String>> {
    let ends_layer =
        regex::Regex::new(r"/layer\.\d+/(output/LayerNorm|output_layer_norm)/(Add_1|LayerNormalization)_output_0$")?;
    let values = ModelProto::decode(&onnx[..])?.graph.nodes.into_iter().flat_map(|node| node.outputs);
    let names: Vec<_> = values.filter(|value| ends_layer.is_match(value)).collect();
    ensure!(!names.is_empty(), "the model's layers cannot be found, so they cannot be fused");
    let outputs = names.iter().map(|name| ValueInfoProto { name: name.clone() }).collect();
    ModelProto { graph: GraphProto { nodes: Vec::new(), outputs } }.encode(onnx)?;
    Ok(names)
}
