//! The programmable device image: a boot image, as Xilinx/bootgen writes it, around CDOs.

use zerocopy::little_endian::U32;

use crate::bytes::{Region, from_words, to_words};
use crate::error::{FormatError, malformed};
use crate::operation::check_count;
use crate::registers::Register;
use crate::{Operation, cdo};

/// The pattern by which a boot loader finds the width of its bus.
const MAGIC: [u32; 4] = [0xDD, 0x1122_3344, 0x5566_7788, 0x99AA_BBCC];

// Words of the image's header, which follows the magic.
const PARTITION_COUNT: usize = 3;
const FIRST_PARTITION: usize = 4;

// Words of a partition's header. Lengths and offsets count words.
const DATA_LENGTH: usize = 1;
const NEXT_PARTITION: usize = 3;
const DATA_OFFSET: usize = 8;

type Header = [U32; 32];

/// What loading a design does to the array before any launch: programs, descriptors, locks
/// and routes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Configuration {
    /// The writes, in order. There are no patches and no waits.
    pub operations: Vec<Operation>,
}

impl Configuration {
    /// Decodes the CDOs of a PDI. Bytes after its end are ignored.
    pub fn from_pdi(bytes: &[u8]) -> Result<Self, FormatError> {
        if !is_pdi(bytes) {
            let found = to_words(&bytes[..bytes.len().min(16)]);
            return Err(malformed!(
                "expected a PDI, which starts with the words {MAGIC:x?}, found {found:x?}"
            ));
        }
        let name = "the PDI";
        let image = Region { name, bytes };
        let in_bytes = |words: U32| 4 * u64::from(words.get());
        let header: Header = image.record("its header", size_of_val(&MAGIC) as u64)?;
        let mut operations = Vec::new();
        let (mut next, mut data_end) = (header[FIRST_PARTITION], 0);
        for index in 0..header[PARTITION_COUNT].get() {
            let partition: Header = image.record("a partition header", in_bytes(next))?;
            let [offset, length] = [DATA_OFFSET, DATA_LENGTH].map(|at| in_bytes(partition[at]));
            // This also ends a list that runs in a circle.
            if offset < data_end {
                return Err(malformed!(
                    "the PDI is damaged: partition {index} starts at byte {offset}, before its \
                     predecessor ends at {data_end}"
                ));
            }
            let data = image.part("a CDO", offset, length)?;
            operations.extend(cdo::decode(&to_words(data.bytes))?);
            check_count(operations.len())?;
            (next, data_end) = (partition[NEXT_PARTITION], offset + length);
        }
        Ok(Self { operations })
    }

    /// A PDI of one image with one partition, which is this configuration's CDO.
    pub fn to_pdi(&self) -> Vec<u8> {
        const IMAGE: u32 = 0x24;
        const PARTITION: u32 = 0x34;
        const DATA: u32 = 0x54;
        let mut data = cdo::encode(&self.operations);
        let length = data.len() as u32;
        let padded = length.next_multiple_of(4);
        data.resize(padded as usize, 0);
        let text = |four: &[u8; 4]| u32::from_le_bytes(*four);

        // The fields of each header, up to its last that is not zero, are as in aiecc's files.
        let mut table = vec![0x4_0000, 1, IMAGE, 1, PARTITION, 0, 0x14CA_8093, 0, 0, 0];
        table.extend([text(b"IDPP"), 0x20_1020, 0x30, 0, 0, 0, 0, 1]);
        let name = [b"aie_", b"imag", b"e\0\0\0"].map(text);
        let image = [
            PARTITION,
            1,
            0,
            0,
            name[0],
            name[1],
            name[2],
            0,
            0x1C00_0000,
        ];
        let partition = [padded, length, padded, 0, 0, 0, !0, !0, DATA, 0x200_0006, 1];

        let mut words = MAGIC.to_vec();
        for (fields, end) in [(&table[..], IMAGE), (&image, PARTITION), (&partition, DATA)] {
            words.extend(fields);
            words.resize(end as usize - 1, 0);
            words.push(cdo::checksum(fields));
        }
        words.extend(data);
        from_words(&words)
    }
}

/// Whether `operations` write a core's program memory, or might.
pub(crate) fn may_load_program(operations: &[Operation]) -> bool {
    let is_program = |(address, _, _)| matches!(Register::at(address), Some(Register::Program(_)));
    operations
        .iter()
        .flat_map(Operation::expanded)
        .any(|operation| {
            matches!(operation, Operation::Other { inert: false, .. })
                || operation.writes().any(is_program)
        })
}

pub(crate) fn is_pdi(bytes: &[u8]) -> bool {
    bytes.starts_with(&from_words(&MAGIC))
}
