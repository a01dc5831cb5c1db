//! Records in a file: Avro's own container, which holds their schema and so is read by any later release.

use std::{
    fs::File,
    io::{BufReader, BufWriter},
    marker::PhantomData,
    path::Path,
};

use anyhow::{Context, Result};
use protocol::Record;

pub struct Archive<T> {
    writer: apache_avro::Writer<'static, BufWriter<File>>,
    records: PhantomData<T>,
}

impl<T: Record> Archive<T> {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create_new(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self {
            writer: apache_avro::Writer::new(crate::codec::keep(T::SCHEMA)?, BufWriter::new(file))?,
            records: PhantomData,
        })
    }

    pub fn append(&mut self, record: &T) -> Result<()> {
        Ok(self.writer.append_ser(record).map(drop)?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.writer.into_inner()?.into_inner()?.sync_all()?)
    }

    pub fn read(path: &Path) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        crate::codec::limit_allocations();
        let damaged = format!("cannot read {}", path.display());
        let open = || anyhow::Ok(apache_avro::Reader::new(BufReader::new(File::open(path)?))?);
        Ok(open()
            .context(damaged.clone())?
            .into_deser_iter()
            .map(move |record| record.with_context(|| damaged.clone())))
    }
}
