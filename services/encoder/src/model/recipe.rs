//! How a model is meant to be used, from the files that sentence-transformers saves beside it.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Options, Pooling};

/// What most models were trained on, with the marks at either end.
const USUAL_TOKENS: usize = 256;
/// Attention's cost grows with the square, and a longer chunk blurs what is in it.
const MOST_TOKENS: usize = 512;

#[derive(Debug)]
pub struct Recipe {
    pub tokenizer: PathBuf,
    pub full: Option<PathBuf>,
    pub quantized: Option<PathBuf>,
    pub usage: Usage,
}

/// All that shapes a vector, apart from the files.
#[derive(Debug, PartialEq)]
pub struct Usage {
    pub pooling: Pooling,
    pub chunk_tokens: usize,
    pub lowercase: bool,
    pub query_prefix: String,
    pub text_prefix: String,
    /// The model has layers after its pooling, so only an export that includes them will do.
    pub has_head: bool,
}

impl Recipe {
    pub fn read(folder: &Path, options: &Options) -> Result<Self> {
        let find = |name| [folder.join(name), folder.join("onnx").join(name)].into_iter().find(|file| file.exists());
        let (full, quantized) = (find("model.onnx"), find("model_quantized.onnx"));
        ensure!(
            full.is_some() || quantized.is_some(),
            "{} has neither model.onnx nor onnx/model.onnx",
            folder.display()
        );

        let json = |name: &str| match fs::read(folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::Null),
            read => {
                serde_json::from_slice(&read?).with_context(|| format!("cannot read {}", folder.join(name).display()))
            }
        };
        let (bert, prompts) =
            (json("sentence_bert_config.json")?, json("config_sentence_transformers.json")?["prompts"].take());
        let prefix = |given: &Option<String>, names: &[&str]| {
            let own = names.iter().find_map(|name| prompts[name].as_str().filter(|prompt| !prompt.is_empty()));
            given.as_deref().or(own).unwrap_or_default().to_owned()
        };
        let is_dense = |module: &Value| module["type"].as_str().is_some_and(|kind| kind.ends_with(".Dense"));
        let usage = Usage {
            pooling: options.pooling.map_or_else(|| pooling(&json("1_Pooling/config.json")?), Ok)?,
            chunk_tokens: bert["max_seq_length"].as_u64().map_or(USUAL_TOKENS, |most| MOST_TOKENS.min(most as usize)),
            lowercase: bert["do_lower_case"] == true,
            query_prefix: prefix(&options.query_prefix, &["query"]),
            text_prefix: prefix(&options.text_prefix, &["document", "passage", "corpus"]),
            has_head: json("modules.json")?.as_array().into_iter().flatten().any(is_dense),
        };
        Ok(Self { tokenizer: folder.join("tokenizer.json"), full, quantized, usage })
    }

    /// The same on every device, so that replicas with and without a GPU fill one index.
    pub fn fingerprint(&self, options: &Options) -> Result<String> {
        let Usage { pooling, chunk_tokens, lowercase, query_prefix, text_prefix, .. } = &self.usage;
        let usage =
            (pooling.as_str(), chunk_tokens, lowercase, query_prefix, text_prefix, options.fuse_layers, options.centre);
        let (mut hash, mut block) = (Sha256::new_with_prefix(serde_json::to_vec(&usage)?), vec![0; 1 << 20]);
        let weights = self.full.as_ref().map(|graph| graph.with_extension("onnx_data")).filter(|file| file.exists());
        for path in self.full.iter().chain(&weights).chain(&self.quantized).chain([&self.tokenizer]) {
            let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            while let read @ 1.. = file.read(&mut block)? {
                hash.update(&block[..read]);
            }
        }
        Ok(hex::encode(&hash.finalize()[..8]))
    }
}

fn pooling(config: &Value) -> Result<Pooling> {
    let flags = config.as_object().into_iter().flatten().filter(|(_, is_on)| **is_on == true);
    let modes = flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).chain(config["pooling_mode"].as_str());
    Ok(match Vec::from_iter(modes)[..] {
        [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Pooling::Mean,
        ["cls" | "cls_token"] => Pooling::First,
        ["max" | "max_tokens"] => Pooling::Max,
        ["lasttoken"] => Pooling::Last,
        ref modes => {
            bail!("the model pools by {}, and Sideband by one of mean, cls, max and last", modes.join(" and "))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_own_files_say_how_to_use_it_and_settings_overrule_them() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        for (name, content) in [
            ("model.onnx", ""),
            ("tokenizer.json", ""),
            (
                "1_Pooling/config.json",
                r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false, "include_prompt": true}"#,
            ),
            ("sentence_bert_config.json", r#"{"max_seq_length": 128}"#),
            ("config_sentence_transformers.json", r#"{"prompts": {"query": "query: ", "passage": "passage: "}}"#),
        ] {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let own = Recipe::read(folder.path(), &Options::default()).unwrap();
        let Usage { pooling, chunk_tokens, query_prefix, text_prefix, .. } = &own.usage;
        assert_eq!(
            (*pooling, *chunk_tokens, &**query_prefix, &**text_prefix),
            (Pooling::First, 128, "query: ", "passage: ")
        );

        let options = Options { pooling: Some(Pooling::Max), ..Options::default() };
        let overruled = Recipe::read(folder.path(), &options).unwrap();
        assert_eq!(overruled.usage.pooling, Pooling::Max);
        assert_ne!(overruled.fingerprint(&options).unwrap(), own.fingerprint(&Options::default()).unwrap());
    }
}
