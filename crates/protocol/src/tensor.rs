//! One tensor as a safetensors file.

use std::collections::HashMap;

pub use safetensors::Dtype;
use safetensors::{SafeTensors, tensor::TensorView};

use crate::{Cause, Embedding, Reference, Refusal, Space, Vectors, api::Handle};

const NAME: &str = "tensor";
const MODEL: &str = "model";

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// The model that it is for.
    pub model: Option<String>,
    /// Little-endian, in row-major order.
    pub data: Vec<u8>,
}

fn invalid(cause: impl std::fmt::Display) -> Refusal {
    Cause::Invalid.because(format!("that is not one tensor in safetensors: {cause}"))
}

impl Tensor {
    pub fn to_file(&self) -> Result<Vec<u8>, Refusal> {
        let view = TensorView::new(self.dtype, self.shape.clone(), &self.data).map_err(invalid)?;
        let metadata = self.model.clone().map(|model| HashMap::from([(MODEL.into(), model)]));
        safetensors::serialize([(NAME, view)], metadata).map_err(invalid)
    }

    pub fn from_file(file: &[u8]) -> Result<Self, Refusal> {
        let (_, header) = SafeTensors::read_metadata(file).map_err(invalid)?;
        let tensors = SafeTensors::deserialize(file).map_err(invalid)?.tensors();
        let [(_, view)] = &tensors[..] else { return Err(invalid(format!("it holds {}", tensors.len()))) };
        let model = header.metadata().as_ref().and_then(|metadata| metadata.get(MODEL)).cloned();
        Ok(Self { dtype: view.dtype(), shape: view.shape().into(), model, data: view.data().into() })
    }

    pub fn handle(&self, reference: Reference) -> Handle {
        Handle { reference, dtype: self.dtype.to_string(), shape: self.shape.clone(), model: self.model.clone() }
    }
}

impl From<Vectors> for Tensor {
    fn from(Vectors { space, embedding }: Vectors) -> Self {
        let (dimension, data) = (space.dimension as usize, embedding.bytes);
        let shape = vec![data.len() / size_of::<f32>() / dimension, dimension];
        Self { dtype: Dtype::F32, shape, model: Some(space.model), data }
    }
}

impl TryFrom<Tensor> for Vectors {
    type Error = Refusal;

    fn try_from(Tensor { dtype, shape, model, data }: Tensor) -> Result<Self, Refusal> {
        let (Dtype::F32, [dimension] | [_, dimension], Some(model)) = (dtype, &shape[..], model) else {
            return Err(Cause::Invalid.because("only rows of F32 that name their model can search memory"));
        };
        Ok(Self { space: Space { model, dimension: *dimension as i32 }, embedding: Embedding { bytes: data } })
    }
}
