//! Markdown as GitHub renders it, in which names from users' files stay plain text.

/// Invisible, and keeps GitHub from making a mention or a reference of what follows `@` or `#`.
const ZERO_WIDTH_SPACE: &str = "&#8203;";

/// A table with a line break at its end. A column of numbers is aligned to the right.
pub(crate) fn table(header: &[&str], rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let columns = 0..header.len();
    let rule = |column| match holds_numbers(rows, column) {
        true => "---:".into(),
        false => "---".into(),
    };
    let mut table = line(header.iter().map(|title| inline(title)).collect());
    table += &line(columns.clone().map(rule).collect());
    for row in rows {
        let cell = |column| {
            row.get(column)
                .map_or(String::new(), |it: &String| inline(it))
        };
        table += &line(columns.clone().map(cell).collect());
    }
    table
}

/// `plain` on one line, as a paragraph or a part of one, of a heading or of a list's item.
pub(crate) fn text(plain: &str) -> String {
    let mut text = inline(plain.trim_start());
    // What would begin a list, a rule or the underline of a heading.
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    match (digits, &text.as_bytes()[digits..]) {
        (0, [b'-' | b'+' | b'=', ..]) | (1.., [b'.' | b')'] | [b'.' | b')', b' ', ..]) => {
            text.insert(digits, '\\');
        }
        _ => {}
    }
    text
}

/// Whether every cell of a column is empty or begins with a word that is a number.
pub(crate) fn holds_numbers(rows: &[Vec<String>], column: usize) -> bool {
    let cells = rows.iter().filter_map(|row| row.get(column));
    let mut words = cells.filter_map(|cell| cell.split_whitespace().next());
    words.all(|word| word.trim_end_matches(['%', 'x']).parse::<f64>().is_ok())
}

fn inline(plain: &str) -> String {
    let mut text = String::with_capacity(plain.len());
    let mut characters = plain.chars().peekable();
    while let Some(character) = characters.next() {
        let before_a_word = characters.peek().is_some_and(|it| !it.is_whitespace());
        match character {
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '|' | '&' | '$' => {
                text.extend(['\\', character]);
            }
            '@' | '#' => text += &format!("\\{character}{ZERO_WIDTH_SPACE}"),
            // An address would become a link.
            ':' if before_a_word => text += "\\:",
            '.' if text.ends_with("www") => text += "\\.",
            '\n' | '\r' | '\t' => text.push(' '),
            // Control characters, and those that turn the direction of writing.
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                text.push(char::REPLACEMENT_CHARACTER);
            }
            _ => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_leave_its_row_or_column() {
        let rows = [
            vec!["a|b\\|\n<i>".into(), "+1.5%".into()],
            vec!["short".into()],
        ];
        assert_eq!(
            table(&["name", "*change*"], &rows),
            "| name | \\*change\\* |\n| --- | ---: |\n| a\\|b\\\\\\| \\<i\\> | +1.5% |\n| short |  |\n"
        );
    }

    #[test]
    fn text_is_no_markup() {
        for (plain, escaped) in [
            ("1.5 us: final.xclbin (new)", "1.5 us: final.xclbin (new)"),
            ("    - item", "\\- item"),
            ("12. item", "12\\. item"),
            ("![a](http://b) www.c", "!\\[a\\](http\\://b) www\\.c"),
            ("@all #1", "\\@&#8203;all \\#&#8203;1"),
            ("`$a$` &amp;\x1b", "\\`\\$a\\$\\` \\&amp;\u{fffd}"),
        ] {
            assert_eq!(text(plain), escaped);
        }
    }
}
