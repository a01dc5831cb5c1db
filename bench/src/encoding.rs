//! The model by itself on each device, beside fastembed.

use std::{path::PathBuf, time::Instant};

use anyhow::Result;
use encoder::{Device, Model, Role};

use crate::{
    figures::{Figures, ratio, record},
    load::percentile,
    locomo,
    peers::Peers,
};

#[derive(clap::Args)]
pub struct Options {
    /// A folder with locomo/, whose turns are encoded
    data: PathBuf,
    /// Each after the first has its vectors compared with the first's
    #[arg(long, value_delimiter = ',', default_value = "cpu")]
    device: Vec<Device>,
    /// The model's folder [default: the one that `up` fetches]
    #[arg(long)]
    model: Option<PathBuf>,
    /// ONNX Runtime's shared library [default: the one that `up` fetches]
    #[arg(long)]
    onnx_runtime: Option<PathBuf>,
}

pub async fn run(Options { data, device, model, onnx_runtime }: Options, peers: &Peers) -> Result<Figures> {
    let folder = if let Some(folder) = model { folder } else { stack::Cache::new(None)?.model().await? };
    let library =
        if let Some(library) = onnx_runtime { library } else { stack::Cache::new(None)?.onnx_runtime().await? };
    let (conversations, mut figures, mut first) = (locomo::read(&data)?, Figures::new(), None);
    let texts = Vec::from_iter(conversations.iter().flat_map(|it| &it.turns).map(|turn| turn.text.clone()));
    let items = || Vec::from_iter(texts.iter().map(|text| vec![text.clone()]));
    let first_device = device[0];
    for device in device {
        let model = Model::load(&folder, &library, &encoder::Options { device, ..Default::default() }).await?;
        println!("{device} runs on {}", model.device);
        let vectors = model.embed(items(), Role::Text).await?;
        let start = Instant::now();
        model.embed(items(), Role::Text).await?;
        record(&mut figures, format!("{device}_texts_per_second"), texts.len() as f64 / start.elapsed().as_secs_f64());
        let mut times = Vec::new();
        for question in conversations.iter().flat_map(|it| &it.questions) {
            let start = Instant::now();
            model.embed(vec![vec![question.text.clone()]], Role::Query).await?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        record(&mut figures, format!("{device}_query_median_ms"), percentile(&mut times, 50));
        let vectors =
            Vec::from_iter(vectors.iter().flat_map(|embedding| embedding.vectors(model.space.dimension as usize)));
        let pairs = first.get_or_insert_with(|| vectors.clone()).iter().zip(&vectors);
        let least = pairs.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>()).fold(1.0, f32::min);
        record(&mut figures, format!("{device}_least_cosine_to_first_percent"), f64::from(least) * 100.0);
    }
    if peers.are_given() {
        let rate = peers.python(include_str!("../peers/fastembed_rate.py"), &texts)?;
        record(&mut figures, "fastembed_texts_per_second", rate);
        ratio(
            &mut figures,
            "encoder_vs_fastembed",
            &format!("{first_device}_texts_per_second"),
            "fastembed_texts_per_second",
        );
    }
    Ok(figures)
}
