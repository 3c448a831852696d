//! A decoder of the Llama kind: from tokens to the scores of the next one.

use rayon::prelude::*;

use super::config::Config;
use crate::engine::attention::Attention;
use crate::engine::matrix::Matrix;
use crate::engine::weights::Weights;
use crate::engine::{Rows, kernels};
use crate::error::Result;

/// Tokens that are read at once. It bounds memory, and the wait for a cancellation.
const CHUNK: usize = 128;

pub(super) struct Decoder {
    config: Config,
    frequencies: Vec<f32>,
    words: Matrix,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    /// `None` if `words` serves for the output too.
    head: Option<Matrix>,
}

/// The tokens that were read last, with their keys and values in each layer.
#[derive(Default)]
pub(super) struct Cache {
    tokens: Vec<u32>,
    layers: Vec<Attention>,
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Linear,
    key: Linear,
    value: Linear,
    query_norm: Option<Vec<f32>>,
    key_norm: Option<Vec<f32>>,
    output: Linear,
    inner_norm: Vec<f32>,
    gate: Linear,
    up: Linear,
    down: Linear,
}

struct Linear {
    weight: Matrix,
    bias: Option<Vec<f32>>,
}

impl Decoder {
    pub(super) fn load(config: &Config, weights: &Weights) -> Result<Self> {
        let (count, width) = (config.vocab_size, config.hidden_size);
        let words = |name| weights.matrix(name, [count, width], 0..count);
        let layers = (0..config.num_hidden_layers).into_par_iter();
        let layers = layers.map(|index| Layer::load(config, weights, index));
        let (input, layers) = rayon::join(
            || words("model.embed_tokens.weight"),
            || layers.collect::<Result<_>>(),
        );
        let head = (!config.tie_word_embeddings).then(|| words("lm_head.weight"));
        Ok(Self {
            config: config.clone(),
            frequencies: config.frequencies(),
            words: input?,
            layers: layers?,
            norm: weights.floats("model.norm.weight", &[width])?,
            head: head.transpose()?,
        })
    }

    /// The scores of the token after `tokens`, or `None` once `cancelled`. What `cache` shares with
    /// their start is not read again.
    pub(super) fn logits(
        &self,
        tokens: &[u32],
        cache: &mut Cache,
        cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Vec<f32>>> {
        let config = &self.config;
        let empty = || Attention::new(config.key_heads(), config.attention_scale(), true);
        cache.layers.resize_with(self.layers.len(), empty);
        let shared = cache
            .tokens
            .iter()
            .zip(tokens)
            .take_while(|(old, new)| old == new);
        cache
            .tokens
            .truncate(shared.count().min(tokens.len().saturating_sub(1)));

        // Within the pool, a product need not put this thread to sleep and wake it again.
        rayon::scope(|_| {
            let mut last = None;
            for chunk in tokens[cache.tokens.len()..].chunks(CHUNK) {
                if cancelled() {
                    return Ok(None);
                }
                last = Some(self.read(chunk, cache)?.part(chunk.len() - 1..chunk.len()));
            }
            Ok(last.map(|last| self.score(&last)))
        })
    }

    fn read(&self, tokens: &[u32], cache: &mut Cache) -> Result<Rows> {
        let start = cache.tokens.len();
        let angles = (start..start + tokens.len()).map(|position| {
            let angles = self
                .frequencies
                .iter()
                .map(|frequency| position as f32 * frequency);
            angles.map(f32::sin_cos).collect()
        });
        let angles: Vec<_> = angles.collect();
        let mut x = self.words.columns(tokens)?;
        let multiplier = self.config.embedding_multiplier.unwrap_or(1.0);
        x.values.iter_mut().for_each(|value| *value *= multiplier);

        let epsilon = self.config.rms_norm_eps;
        let residual = self.config.residual_multiplier.unwrap_or(1.0);
        for (layer, attention) in self.layers.iter().zip(&mut cache.layers) {
            let input = self.normalised(&x, &layer.attention_norm);
            let placed = |linear: &Linear, norm: &Option<Vec<f32>>| {
                let mut heads = linear.apply(&input);
                if let Some(norm) = norm {
                    kernels::rms_normalise(&mut heads, norm, epsilon);
                }
                kernels::rotate(&mut heads, &angles);
                heads
            };
            let query = placed(&layer.query, &layer.query_norm);
            let key = placed(&layer.key, &layer.key_norm);
            let mixed = attention.attend(start, [&query, &key, &layer.value.apply(&input)]);
            kernels::add_scaled(&mut x, &layer.output.apply(&mixed), residual);

            let input = self.normalised(&x, &layer.inner_norm);
            let mut inner = layer.up.apply(&input);
            kernels::gate(&mut inner, &layer.gate.apply(&input));
            kernels::add_scaled(&mut x, &layer.down.apply(&inner), residual);
        }
        cache.tokens.extend(tokens);
        Ok(x)
    }

    fn normalised(&self, x: &Rows, weight: &[f32]) -> Rows {
        let mut x = x.clone();
        kernels::rms_normalise(&mut x, weight, self.config.rms_norm_eps);
        x
    }

    fn score(&self, x: &Rows) -> Vec<f32> {
        let head = self.head.as_ref().unwrap_or(&self.words);
        let logits = head.apply(&self.normalised(x, &self.norm)).values;
        let scaling = self.config.logits_scaling.unwrap_or(1.0);
        logits.into_iter().map(|logit| logit / scaling).collect()
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, index: usize) -> Result<Self> {
        let (width, inner, head) = (
            config.hidden_size,
            config.inner_width(),
            config.head_width(),
        );
        let (queries, keys) = (config.num_attention_heads * head, config.key_heads() * head);
        let full = |name: &str| format!("model.layers.{index}.{name}");
        let vector = |name: &str, length| weights.floats(&full(name), &[length]);
        let optional = |name: &str, length| {
            weights
                .has(&full(name))
                .then(|| vector(name, length))
                .transpose()
        };
        let linear = |name: &str, outputs, inputs| -> Result<Linear> {
            Ok(Linear {
                weight: weights.matrix(
                    &full(&format!("{name}.weight")),
                    [outputs, inputs],
                    0..outputs,
                )?,
                bias: optional(&format!("{name}.bias"), outputs)?,
            })
        };
        // Granite 4 keeps the first two in one matrix.
        let joined = full("shared_mlp.input_linear.weight");
        let (gate, up, down) = if weights.has(&joined) {
            let half = |rows| {
                let weight = weights.matrix(&joined, [2 * inner, width], rows);
                weight.map(|weight| Linear { weight, bias: None })
            };
            (
                half(0..inner)?,
                half(inner..2 * inner)?,
                "shared_mlp.output_linear",
            )
        } else {
            let half = |name| linear(name, inner, width);
            (
                half("mlp.gate_proj")?,
                half("mlp.up_proj")?,
                "mlp.down_proj",
            )
        };
        Ok(Self {
            attention_norm: vector("input_layernorm.weight", width)?,
            query: linear("self_attn.q_proj", queries, width)?,
            key: linear("self_attn.k_proj", keys, width)?,
            value: linear("self_attn.v_proj", keys, width)?,
            query_norm: optional("self_attn.q_norm.weight", head)?,
            key_norm: optional("self_attn.k_norm.weight", head)?,
            output: linear("self_attn.o_proj", width, queries)?,
            inner_norm: vector("post_attention_layernorm.weight", width)?,
            gate,
            up,
            down: linear(down, width, inner)?,
        })
    }
}

impl Linear {
    fn apply(&self, x: &Rows) -> Rows {
        let mut product = self.weight.apply(x);
        if let Some(bias) = &self.bias {
            kernels::add_bias(&mut product, bias);
        }
        product
    }
}
