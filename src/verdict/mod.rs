//! Asks how a product is to be judged, and prints the judgement.
