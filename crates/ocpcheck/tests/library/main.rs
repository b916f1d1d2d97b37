//! The library's tests, in one binary so that they link once.

mod faults;
mod fixtures;
mod live;
mod memory;
mod observation;
mod oracle;
mod outside;
mod partial;
mod properties;
mod reading;
mod rules;
mod scale;
mod schema;
mod slates;
mod strict;
mod support;
mod timestamps;
