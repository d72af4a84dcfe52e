//! Judges a product.
