//! The library's tests, in one binary so that they link once.

mod causes;
mod faults;
mod fixtures;
mod flows;
mod identity;
mod journals;
mod layers;
mod live;
mod memory;
mod observation;
mod oracle;
mod outside;
mod partial;
mod pedantic;
mod properties;
mod reading;
mod rewrite;
mod rules;
mod scale;
mod scanner;
mod schema;
mod slates;
mod strict;
mod support;
mod timestamps;
