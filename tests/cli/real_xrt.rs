//! The real XRT library over a stand-in device.
