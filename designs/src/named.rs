//! Enums that users name.

/// Gives an enum the lower-case names by which users type and read it.
macro_rules! named {
    ($type:ident, $what:literal, $($variant:ident = $name:literal),+) => {
        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name used on the command line and in records.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let known = Self::ALL.iter().find(|value| value.name().eq_ignore_ascii_case(text));
                known.copied().ok_or_else(|| {
                    format!("{text:?} is not {}; expected one of {}", $what, [$($name),+].join(", "))
                })
            }
        }
    };
}
pub(crate) use named;
