//! One model of samples, whoever wrote them.
