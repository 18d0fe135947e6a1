//! Stands in for the decoders in a build without the feature `compression`.

use std::io::{self, Read};

use super::container::{Container, Stream};
use crate::Result;

pub(super) fn decode(container: Container, _: Stream<'_>, _: usize) -> Result<Stream<'_>> {
    let message = format!("reading {container} needs the feature `compression` of jfr-core");
    Err(io::Error::new(io::ErrorKind::Unsupported, message).into())
}

pub(super) fn unzip(file: impl Read + Send + 'static, depth: usize) -> Result<Stream<'static>> {
    decode(Container::Zip, Box::new(file), depth)
}
