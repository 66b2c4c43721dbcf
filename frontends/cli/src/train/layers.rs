//! Layers, as the command line spells them.

use pozzolan::prelude::Layer;

pub(super) const SPELLINGS: &str = "dense:OUTPUTS, relu, conv:CHANNELS:KERNEL[:STRIDE], maxpool:SIDE, \
                                    avgpool:SIDE, mean, embedding:TOKENS:WIDTH";

/// Reads a layer, such as `dense:100`.
pub fn parse(text: &str) -> Result<Layer, String> {
    let text = text.to_lowercase();
    let wrong = || format!("a layer is one of {SPELLINGS}");
    let mut parts = text.split(':').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let sizes: Vec<usize> = parts.map(str::parse).collect::<Result<_, _>>().map_err(|_| wrong())?;
    Ok(match (name, &sizes[..]) {
        ("dense", &[outputs]) => Layer::Dense(outputs),
        ("relu", []) => Layer::Relu,
        ("conv", &[channels, kernel]) => Layer::Convolution { channels, kernel, stride: 1 },
        ("conv", &[channels, kernel, stride]) => Layer::Convolution { channels, kernel, stride },
        ("maxpool", &[side]) => Layer::MaxPool(side),
        ("avgpool", &[side]) => Layer::AveragePool(side),
        ("mean", []) => Layer::GlobalAveragePool,
        ("embedding", &[tokens, width]) => Layer::Embedding { tokens, width },
        _ => return Err(wrong()),
    })
}
