use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, Read};

/// Reads member after member. As for `gzip -t`, only zeros may follow the last, such as a tape's or a disk's padding.
pub(super) struct Gzip<'r> {
    /// `None` before the first member, because making a decoder reads from the input.
    member: Option<GzDecoder<Box<dyn BufRead + Send + 'r>>>,
    unopened: Box<dyn BufRead + Send + 'r>,
}

impl<'r> Gzip<'r> {
    pub fn new(reader: impl BufRead + Send + 'r) -> Self {
        Self { member: None, unopened: Box::new(reader) }
    }
}

fn take<'r>(reader: &mut Box<dyn BufRead + Send + 'r>) -> Box<dyn BufRead + Send + 'r> {
    std::mem::replace(reader, Box::new(io::empty()))
}

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let member = self.member.get_or_insert_with(|| GzDecoder::new(take(&mut self.unopened)));
        loop {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if !matches!(member.get_mut().fill_buf()?, [0x1F] | [0x1F, 0x8B, ..]) {
                return expect_zeros(member.get_mut()).map(|()| 0);
            }
            let reader = take(member.get_mut());
            member.reset(reader);
        }
    }
}

fn expect_zeros(reader: &mut impl BufRead) -> io::Result<()> {
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.iter().any(|&byte| byte != 0) {
            return Err(io::Error::other("other data follows the last member, and was not checked"));
        }
        match bytes.len() {
            0 => return Ok(()),
            count => reader.consume(count),
        }
    }
}
