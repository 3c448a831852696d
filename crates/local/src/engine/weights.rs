//! Reads safetensors files a piece at a time, so that the model is never in memory twice.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::Deserialize;

use super::Rows;
use super::matrix::{Matrix, PANEL};
use crate::error::{Error, Result};
use crate::files::{Files, is_plain_path, read_json};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// What comes before the encoder's names in a model that was saved with a head.
const PREFIXES: [&str; 3] = ["", "bert.", "roberta."];

pub(crate) struct Weights(Vec<Shard>);

struct Shard {
    path: PathBuf,
    header: Metadata,
    data_start: u64,
}

/// A matrix as the file has it. Rows become `f32` when they are used.
pub(crate) struct Table {
    bytes: Vec<u8>,
    dtype: Dtype,
    width: usize,
}

/// One tensor in its file.
struct Reader<'a> {
    name: &'a str,
    path: &'a Path,
    file: File,
    dtype: Dtype,
}

impl Shard {
    fn open(path: &Path) -> Result<Self> {
        let failed = Error::io(path);
        let mut file = File::open(path).map_err(&failed)?;
        let size = file.metadata().map_err(&failed)?.len();
        let mut length = [0; 8];
        file.read_exact(&mut length)
            .map_err(|_| Error::damaged(path, "it has no header"))?;
        if &length == b"version " {
            return Err(Error::damaged(
                path,
                "it is a Git LFS pointer, which `git lfs pull` fills",
            ));
        }
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER || length + 8 > size {
            return Err(Error::damaged(path, "it has no header"));
        }
        let mut header = vec![0; length as usize];
        file.read_exact(&mut header).map_err(&failed)?;
        let header: Metadata =
            serde_json::from_slice(&header).map_err(|why| Error::damaged(path, why))?;
        let data_start = length + 8;
        let expected = data_start.saturating_add(header.data_len() as u64);
        if size != expected {
            return Err(Error::damaged(
                path,
                format!("it has {size} bytes instead of {expected}"),
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            header,
            data_start,
        })
    }
}

impl Weights {
    /// `model.safetensors`, or else the files that its index names.
    pub(crate) fn open(files: &mut dyn Files) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: HashMap<String, String>,
        }
        if let Some(path) = files.optional("model.safetensors")? {
            return Ok(Self(vec![Shard::open(&path)?]));
        }
        let index = files.optional("model.safetensors.index.json")?;
        let index = index.ok_or_else(|| Error::Missing("model.safetensors".into()))?;
        let names: BTreeSet<_> = read_json::<Index>(&index)?
            .weight_map
            .into_values()
            .collect();
        if let Some(name) = names.iter().find(|name| !is_plain_path(name)) {
            return Err(Error::damaged(
                &index,
                format!("{name:?} is no file of the model"),
            ));
        }
        let shards = names.iter().map(|name| Shard::open(&files.required(name)?));
        shards.collect::<Result<_>>().map(Self)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|shard| shard.header.info(name).is_some())
    }

    fn reader<'a>(&'a self, name: &'a str, shape: &[usize]) -> Result<Reader<'a>> {
        let found = self.0.iter().find_map(|shard| {
            let info = |prefix| shard.header.info(&format!("{prefix}{name}"));
            Some((shard, PREFIXES.iter().find_map(info)?))
        });
        let (shard, info) = found
            .filter(|(_, info)| info.shape == shape)
            .ok_or_else(|| {
                Error::Unsupported(format!(
                    "its weights do not fit its config.json: they have no {name} of shape {shape:?}"
                ))
            })?;
        let dtype @ (Dtype::F32 | Dtype::F16 | Dtype::BF16) = info.dtype else {
            return Err(Error::Unsupported(format!(
                "its weights are {}; F32, F16 and BF16 are supported",
                info.dtype
            )));
        };
        let path = &shard.path;
        let mut file = File::open(path).map_err(Error::io(path))?;
        let start = SeekFrom::Start(shard.data_start + info.data_offsets.0 as u64);
        file.seek(start).map_err(Error::io(path))?;
        Ok(Reader {
            name,
            path,
            file,
            dtype,
        })
    }

    pub(crate) fn table(&self, name: &str, shape: &[usize]) -> Result<Table> {
        let mut reader = self.reader(name, shape)?;
        let mut bytes = vec![0; shape.iter().product::<usize>() * reader.dtype.bitsize() / 8];
        reader.fill(&mut bytes)?;
        Ok(Table {
            bytes,
            dtype: reader.dtype,
            width: shape[shape.len() - 1],
        })
    }

    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let table = self.table(name, shape)?;
        Ok(to_floats(&table.bytes, table.dtype))
    }

    /// The file has a row for each output. Only those in `used` are read.
    pub(crate) fn matrix(
        &self,
        name: &str,
        [outputs, inputs]: [usize; 2],
        used: Range<usize>,
    ) -> Result<Matrix> {
        let mut reader = self.reader(name, &[outputs, inputs])?;
        let size = inputs * reader.dtype.bitsize() / 8;
        let skip = SeekFrom::Current((used.start * size) as i64);
        reader.file.seek(skip).map_err(Error::io(reader.path))?;
        let (mut matrix, mut bytes) = (Matrix::default(), vec![0; PANEL * size]);
        for first in (0..used.len()).step_by(PANEL) {
            let count = PANEL.min(used.len() - first);
            reader.fill(&mut bytes[..count * size])?;
            if reader.dtype == Dtype::BF16 {
                matrix.push_bf16(bytes.as_chunks().0, count);
                continue;
            }
            let columns = to_floats(&bytes[..count * size], reader.dtype);
            for (index, column) in (first..).zip(columns.chunks_exact(inputs)) {
                matrix.end_with_column(index, column);
            }
        }
        Ok(matrix)
    }
}

impl Reader<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact(bytes).map_err(Error::io(self.path))?;
        // Infinities and NaNs have all bits of the exponent set.
        let halves = |exponent: u16| {
            let values = bytes.as_chunks().0.iter();
            values.fold(true, |all, &value| {
                all & (!u16::from_le_bytes(value) & exponent != 0)
            })
        };
        let finite = match self.dtype {
            Dtype::BF16 => halves(0x7f80),
            Dtype::F16 => halves(0x7c00),
            _ => (bytes.as_chunks().0.iter()).fold(true, |all, &value| {
                all & f32::from_le_bytes(value).is_finite()
            }),
        };
        let damaged = || {
            Error::damaged(
                self.path,
                format!("{} holds what is not a number", self.name),
            )
        };
        finite.then_some(()).ok_or_else(damaged)
    }
}

impl Table {
    pub(crate) fn rows(&self, indexes: impl Iterator<Item = usize>) -> Result<Rows> {
        let size = self.width * self.dtype.bitsize() / 8;
        let mut bytes = Vec::new();
        for index in indexes {
            let row = self.bytes.chunks_exact(size).nth(index);
            bytes.extend_from_slice(row.ok_or_else(|| {
                Error::Unsupported("its tokenizer does not fit its weights".into())
            })?);
        }
        Ok(Rows {
            values: to_floats(&bytes, self.dtype),
            width: self.width,
        })
    }
}

fn to_floats(bytes: &[u8], dtype: Dtype) -> Vec<f32> {
    let halves = bytes.as_chunks().0.iter().copied();
    match dtype {
        Dtype::BF16 => halves.map(|it| bf16::from_le_bytes(it).to_f32()).collect(),
        Dtype::F16 => halves.map(|it| f16::from_le_bytes(it).to_f32()).collect(),
        _ => Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)),
    }
}
