//! Checks the counts and offsets that XRT follows inside an xclbin, since it trusts many of them.
//!
//! The layouts are those of `xrt/detail/xclbin.h`. This proves only that XRT stays inside the
//! image, not that the image makes sense.

use crate::ffi::NPU_XRT_MAX_ARGUMENTS;

type Checked<T = ()> = Result<T, String>;

const METADATA: usize = 2;
const MEM_TOPOLOGY: usize = 6;
const CONNECTIVITY: usize = 7;
const IP_LAYOUT: usize = 8;
const GROUP_TOPOLOGY: usize = 26;
const GROUP_CONNECTIVITY: usize = 27;
const AIE_PARTITION: usize = 32;

/// XRT's XML parser recurses once for each level. Real files have six.
const MAX_XML_DEPTH: usize = 256;

/// Returns the image without what follows its stated length, such as a signature's padding.
pub(crate) fn check(file: &[u8]) -> Checked<&[u8]> {
    if !file.starts_with(b"xclbin2\0") {
        return Err("it does not start with \"xclbin2\"".into());
    }
    let image = slice(file, 0, number::<8>(file, 0x130)?)?;
    let mut sections = Vec::new();
    for header in table(image, 0x1C8, number::<4>(image, 0x1C0)?, 40)? {
        let section = slice(image, number::<8>(header, 24)?, number::<8>(header, 32)?)?;
        sections.push((number::<4>(header, 0)?, section));
    }
    for &(kind, section) in &sections {
        match kind {
            METADATA => xml_depth(section),
            MEM_TOPOLOGY | GROUP_TOPOLOGY => named_entries(section, 40, 24),
            IP_LAYOUT => named_entries(section, 80, 16),
            CONNECTIVITY | GROUP_CONNECTIVITY => connections(section),
            AIE_PARTITION => partition(section),
            _ => Ok(()),
        }
        .map_err(|fault| format!("in the section of kind {kind}, {fault}"))?;
    }
    for needed in [
        METADATA,
        MEM_TOPOLOGY,
        IP_LAYOUT,
        CONNECTIVITY,
        AIE_PARTITION,
    ] {
        if !sections.iter().any(|&(kind, _)| kind == needed) {
            return Err(format!("it has no section of kind {needed}"));
        }
    }
    Ok(image)
}

/// A count, then entries of `size` bytes that each hold a string from `name_at` on.
fn named_entries(section: &[u8], size: usize, name_at: usize) -> Checked {
    table(section, 8, number::<4>(section, 0)?, size)?.try_for_each(|entry| string(entry, name_at))
}

/// XRT indexes an array by each connection's argument. It checks the other two fields itself.
fn connections(section: &[u8]) -> Checked {
    for connection in table(section, 4, number::<4>(section, 0)?, 12)? {
        let argument = number::<4>(connection, 0)?;
        if argument >= NPU_XRT_MAX_ARGUMENTS as usize {
            return Err(format!("a connection names argument {argument}"));
        }
    }
    Ok(())
}

fn partition(section: &[u8]) -> Checked {
    // An array is a count and an offset from the start of the section.
    let array = |holder: &[u8], at: usize, size: usize| {
        let (count, offset) = (number::<4>(holder, at)?, number::<4>(holder, at + 4)?);
        table(section, offset, count, size)
    };
    slice(section, 0, 184)?;
    string(section, number::<4>(section, 4)?)?;
    let _start_columns = array(section, 40, 2)?;
    for pdi in array(section, 120, 96)? {
        let _image = array(pdi, 16, 1)?;
        for group in array(pdi, 24, 96)? {
            string(section, number::<4>(group, 0)?)?;
            let _kernel_ids = array(group, 16, 8)?;
        }
    }
    Ok(())
}

fn xml_depth(xml: &[u8]) -> Checked {
    let mut depth = 0_usize;
    for pair in xml.windows(2) {
        match pair {
            b"</" | b"/>" => depth = depth.saturating_sub(1),
            [b'<', b'?' | b'!'] => {}
            [b'<', _] => depth += 1,
            _ => {}
        }
        if depth > MAX_XML_DEPTH {
            return Err(format!("the XML is nested over {MAX_XML_DEPTH} deep"));
        }
    }
    Ok(())
}

fn slice(bytes: &[u8], offset: usize, size: usize) -> Checked<&[u8]> {
    let found = bytes.get(offset..).and_then(|rest| rest.get(..size));
    found.ok_or_else(|| {
        let end = bytes.len();
        format!("{size} bytes at offset {offset} reach past the end, at {end}")
    })
}

fn table(
    bytes: &[u8],
    offset: usize,
    count: usize,
    size: usize,
) -> Checked<impl Iterator<Item = &[u8]>> {
    Ok(slice(bytes, offset, count.saturating_mul(size))?.chunks_exact(size))
}

fn number<const BYTES: usize>(bytes: &[u8], offset: usize) -> Checked<usize> {
    let mut wide = [0; 8];
    wide[..BYTES].copy_from_slice(slice(bytes, offset, BYTES)?);
    Ok(usize::try_from(u64::from_le_bytes(wide)).unwrap_or(usize::MAX))
}

fn string(bytes: &[u8], offset: usize) -> Checked {
    match bytes.get(offset..) {
        Some(rest) if rest.contains(&0) => Ok(()),
        _ => Err(format!("the string at offset {offset} does not end")),
    }
}
