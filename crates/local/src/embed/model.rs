//! A loaded model: from texts to tokens to one vector each.

use std::path::Path;

use tokenizers::{Tokenizer, TruncationParams};

use super::config::{Architecture, Pooling, Recipe};
use super::encoder::Encoder;
use crate::engine::Rows;
use crate::engine::weights::Weights;
use crate::error::{Error, Result};
use crate::files::{Files, json_bytes};

/// Enough tokens for fast matrix products, and few enough to keep memory small.
const BATCH_TOKENS: usize = 512;

/// Far more than tokens average in any language, so the cut falls after the last one that is used.
const BYTES_PER_TOKEN: usize = 32;

pub(super) struct Model {
    tokenizer: Tokenizer,
    encoder: Encoder,
    recipe: Recipe,
    width: usize,
}

impl Model {
    /// The small files come first, so that an unsupported model is refused before its weights download.
    pub(super) fn load(files: &mut dyn Files) -> Result<Self> {
        let architecture = Architecture::read(files)?;
        let recipe = Recipe::read(files, &architecture)?;
        let tokenizer = files.required("tokenizer.json")?;
        let weights = Weights::open(files)?;
        let (tokenizer, encoder) = rayon::join(
            || load_tokenizer(&tokenizer, recipe.max_tokens),
            || Encoder::load(&architecture, &weights),
        );
        Ok(Self {
            tokenizer: tokenizer?,
            encoder: encoder?,
            recipe,
            width: architecture.hidden_size,
        })
    }

    /// As much of a text as the model can read.
    pub(super) fn cut<'a>(&self, text: &'a str) -> &'a str {
        text[..text.floor_char_boundary(self.recipe.max_tokens * BYTES_PER_TOKEN)].trim()
    }

    /// A vector of length 1 for each text, or zeros for a text without tokens.
    pub(super) fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::with_capacity(texts.len());
        let mut batch: Vec<Vec<u32>> = Vec::new();
        for text in texts {
            let tokens = self.tokens(text)?;
            if tokens.is_empty()
                || batch.iter().map(Vec::len).sum::<usize>() + tokens.len() > BATCH_TOKENS
            {
                self.flush(&mut batch, &mut vectors)?;
            }
            if tokens.is_empty() {
                vectors.push(vec![0.0; self.width]);
            } else {
                batch.push(tokens);
            }
        }
        self.flush(&mut batch, &mut vectors)?;
        Ok(vectors)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let lower = self.recipe.lower_case.then(|| text.to_lowercase());
        let encoding = self
            .tokenizer
            .encode_fast(lower.as_deref().unwrap_or(text), true);
        let encoding =
            encoding.map_err(|error| Error::Internal(format!("its tokenizer failed: {error}")))?;
        Ok(encoding.get_ids().to_vec())
    }

    fn flush(&self, batch: &mut Vec<Vec<u32>>, vectors: &mut Vec<Vec<f32>>) -> Result<()> {
        if !batch.is_empty() {
            for tokens in self.encoder.encode(&std::mem::take(batch))? {
                vectors.push(self.pool(&tokens)?);
            }
        }
        Ok(())
    }

    fn pool(&self, tokens: &Rows) -> Result<Vec<f32>> {
        let join: fn(f32, f32) -> f32 = match self.recipe.pooling {
            Pooling::Cls => |first, _| first,
            // The sum has the direction of the mean.
            Pooling::Mean => |sum, value| sum + value,
            Pooling::Max => f32::max,
        };
        let values = &tokens.values;
        let mut vector = values[..self.width].to_vec();
        for row in values.chunks_exact(self.width).skip(1) {
            for (pooled, &value) in vector.iter_mut().zip(row) {
                *pooled = join(*pooled, value);
            }
        }
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        if !length.is_normal() {
            return Err(Error::Unsupported(
                "it gave no usable vector; its weights may be damaged".into(),
            ));
        }
        vector.iter_mut().for_each(|value| *value /= length);
        Ok(vector)
    }
}

fn load_tokenizer(path: &Path, max_tokens: usize) -> Result<Tokenizer> {
    let damaged = |why| Error::damaged(path, why);
    let mut tokenizer = Tokenizer::from_bytes(json_bytes(path)?).map_err(damaged)?;
    // The file's own padding and truncation are not those of sentence-transformers.
    tokenizer
        .with_padding(None)
        .with_truncation(None)
        .map_err(damaged)?;
    if tokenizer.encode_fast("", true).map_err(damaged)?.len() >= max_tokens {
        return Err(Error::Unsupported(format!(
            "its max_seq_length of {max_tokens} leaves no room for text"
        )));
    }
    let truncation = TruncationParams {
        max_length: max_tokens,
        ..Default::default()
    };
    tokenizer
        .with_truncation(Some(truncation))
        .map_err(damaged)?;
    Ok(tokenizer)
}
