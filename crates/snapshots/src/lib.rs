//! Which machine images are worth making.
