//! One run as tasks for other processes.
