//! Tests that need a more recent driver than Debian 12 has, such as the lavapipe that `scripts/setup --tests` installs
//! with micromamba. Run them with `scripts/test --test recent`.

mod present;
