//! What is said of a timestamp that breaks the schema.
