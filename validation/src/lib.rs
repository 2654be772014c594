//! The plan checker and test harness of rdg.
