//! Kernel signatures: the XML that declares them, and the memory bank of each argument.

use zerocopy::little_endian::U32;

use super::layout::{self, Connection, Ip};
use crate::bytes::Region;
use crate::error::{FormatError, malformed};

/// The most XML elements that are read; a kernel has about ten. It also bounds their nesting,
/// by which the XML parser recurses.
const MAX_ELEMENTS: usize = 2048;

/// What the host launches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSignature {
    /// `MLIR_AIE` in the stock designs.
    pub name: String,
    /// The id that ties it to a PDI.
    pub id: Option<u64>,
    /// By position.
    pub arguments: Vec<Argument>,
}

/// A parameter of a [`KernelSignature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Such as `opcode`, `instr`, `ninstr` or `bo0`.
    pub name: String,
    /// Whether it is a buffer, not a number.
    pub is_buffer: bool,
    /// Its size in the launch command.
    pub size: u64,
    /// Its offset in the launch command.
    pub offset: u64,
    /// The memory bank that a buffer must come from.
    pub bank: Option<u32>,
}

impl KernelSignature {
    /// The position of the instruction buffer: 1 after an opcode, 0 in kernels from before
    /// June 2024, which have none. Its length follows it, and then the data buffers.
    pub fn instruction_argument(&self) -> Option<usize> {
        let kinds: Vec<bool> = self.arguments.iter().map(|it| it.is_buffer).collect();
        match kinds[..] {
            [true, false, ..] => Some(0),
            [false, true, false, ..] => Some(1),
            _ => None,
        }
    }

    /// The positions of the data buffers, which address patches number from 0.
    pub fn data_arguments(&self) -> std::ops::Range<usize> {
        let count = self.arguments.len();
        self.instruction_argument().map_or(count, |at| at + 2)..count
    }
}

/// Reads the EMBEDDED_METADATA section.
pub(super) fn from_xml(bytes: &[u8]) -> Result<Vec<KernelSignature>, FormatError> {
    let text = layout::text(bytes);
    let elements = text.matches('<').count() - text.matches("</").count();
    if elements > MAX_ELEMENTS {
        return Err(malformed!(
            "the kernel XML has {elements} elements, more than the limit of {MAX_ELEMENTS}"
        ));
    }
    let document = roxmltree::Document::parse(&text)
        .map_err(|error| malformed!("the kernel XML is malformed: {error}"))?;
    let nodes = document.descendants();
    let kernels = nodes.filter(|node| node.has_tag_name("kernel"));
    let kernels: Vec<_> = kernels.map(read_kernel).collect::<Result<_, _>>()?;
    if kernels.is_empty() {
        return Err(malformed!("the kernel XML declares no kernel"));
    }
    Ok(kernels)
}

fn read_kernel(node: roxmltree::Node) -> Result<KernelSignature, FormatError> {
    let children = |tag| node.children().filter(move |child| child.has_tag_name(tag));
    let mut arguments = Vec::new();
    for argument in children("arg") {
        // An argument without an id is not set by the host.
        if let Some(position) = number(argument, "id")? {
            let argument = Argument {
                name: argument.attribute("name").unwrap_or_default().to_owned(),
                is_buffer: matches!(number(argument, "addressQualifier")?, Some(1 | 2)),
                size: number(argument, "size")?.unwrap_or(0),
                offset: number(argument, "offset")?.unwrap_or(0),
                bank: None,
            };
            arguments.push((position, argument));
        }
    }
    arguments.sort_by_key(|&(position, _)| position);
    let id = children("extended-data").next();
    Ok(KernelSignature {
        name: node.attribute("name").unwrap_or_default().to_owned(),
        id: id.map_or(Ok(None), |data| number(data, "dpu_kernel_id"))?,
        arguments: arguments.into_iter().map(|(_, it)| it).collect(),
    })
}

/// A decimal or `0x` attribute; `None` if it is absent or empty.
fn number(node: roxmltree::Node, attribute: &str) -> Result<Option<u64>, FormatError> {
    let Some(text) = node.attribute(attribute).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let parsed = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.map(Some).map_err(|_| {
        let place = node.document().text_pos_at(node.range().start);
        malformed!("the kernel XML at {place}: expected a number for {attribute}, found {text:?}")
    })
}

/// Gives each argument the bank that the CONNECTIVITY section names for it.
pub(super) fn connect(
    kernels: &mut [KernelSignature],
    ips: Region,
    connectivity: Region,
) -> Result<(), FormatError> {
    let count = |section: Region| section.record::<U32>("its count", 0).map(U32::get);
    let ips: Vec<Ip> = ips.table("its table", 8, count(ips)?)?;
    let connections: Vec<Connection> = connectivity.table("its table", 4, count(connectivity)?)?;
    let kernel_of = |ip: &Ip| {
        let name = layout::text(&ip.name);
        let name = name.split(':').next();
        kernels
            .iter()
            .position(|kernel| Some(&*kernel.name) == name)
    };
    let kernel_of_ip: Vec<_> = ips.iter().map(kernel_of).collect();
    for connection in connections {
        if let Some(&Some(kernel)) = kernel_of_ip.get(connection.ip.get() as usize)
            && let Some(argument) = kernels[kernel]
                .arguments
                .get_mut(connection.argument.get() as usize)
        {
            argument.bank.get_or_insert(connection.bank.get());
        }
    }
    Ok(())
}
