//! One JSON object. The totals come last, so that rows need not be held.

use super::{JsonStream, Row, Totals, Writer};
use crate::safe;
use ocpcheck_files::Members;
use serde::Serialize;
use std::io::{self, Write};
use struson::writer::JsonWriter;

/// A small value as JSON on one line.
pub(super) fn line(value: &impl Serialize) -> io::Result<String> {
    Ok(safe::json(serde_json::to_string(value)?).into_owned())
}

#[derive(Default)]
pub struct Json(JsonStream);

impl Writer for Json {
    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.0.json.begin_object()?;
        self.0.member("schema", &"loopmath.ocp.validate/1")?;
        self.0.begin_array("files")?;
        self.0.hand_on(out)
    }

    fn row(&mut self, out: &mut dyn Write, row: &Row<'_>, cap: u64) -> io::Result<()> {
        let stream = &mut self.0;
        stream.new_line(out, "\n ")?;
        stream.json.begin_object()?;
        row.write_members(cap, stream)?;
        stream.begin_array("findings")?;
        for finding in row.findings(cap) {
            stream.new_line(out, "\n  ")?;
            stream.value(&finding?)?;
        }
        stream.json.end_array()?;
        stream.json.end_object()?;
        stream.hand_on(out)
    }

    fn end(&mut self, out: &mut dyn Write, totals: &Totals) -> io::Result<()> {
        self.0.new_line(out, "\n")?;
        self.0.json.end_array()?;
        self.0.member("ok", &(totals.failed == 0))?;
        self.0.member("passed", &totals.passed)?;
        self.0.member("failed", &totals.failed)?;
        self.0.finish(out)
    }
}
