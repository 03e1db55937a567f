//! Steers around LLVM's own mistakes.
//!
//! From version 22 on, a late pass for AVX-512 replaces `vpmov*2m` and `kmov` with one `movmsk`. It does so even for
//! the vector registers from 16 on, which that instruction cannot name, and for masks that are still in use. No option
//! turns the pass off. So a routine in which such an instruction turns up is compiled again, without the extension that
//! has its `vpmov*2m`.

/// The first version that has the pass.
pub(super) const FOLDS_MASKS: u32 = 22;

/// The opcodes of `vmovmskps` or `vmovmskpd`, and of `vpmovmskb`, each with the feature from which the pass makes it.
const MASK_MOVES: [(u8, &str); 2] = [(0x50, "avx512dq"), (0xd7, "avx512bw")];

/// The features that may have led to wrong code in an object. Data that look like such an instruction cost only speed.
pub(super) fn suspect_features(object: &[u8]) -> impl Iterator<Item = &'static str> {
    let has = |wanted: u8| (0..object.len()).any(|at| vex_opcode(&object[at..]) == Some(wanted));
    MASK_MOVES.into_iter().filter(move |&(opcode, _)| has(opcode)).map(|(_, feature)| feature)
}

/// The opcode of an instruction with a VEX prefix, if it is of the map `0F` and has just two registers for operands.
fn vex_opcode(code: &[u8]) -> Option<u8> {
    let (fields, opcode, operands) = match *code {
        [0xc5, fields, opcode, operands, ..] => (fields, opcode, operands),
        [0xc4, map, fields, opcode, operands, ..] if map & 0x1f == 1 => (fields, opcode, operands),
        _ => return None,
    };
    (fields & 0x7a == 0x78 && operands >= 0xc0).then_some(opcode)
}

#[cfg(test)]
mod tests {
    use super::suspect_features;

    #[test]
    fn each_form_of_a_mask_move_is_found_and_its_neighbours_are_not() {
        let found = |code: &[u8]| suspect_features(&[&[0x90], code].concat()).collect::<Vec<_>>();
        // vmovmskpd %xmm1, %edx; vmovmskps %ymm9, %r10d; vpmovmskb %ymm3, %eax
        assert_eq!(found(&[0xc5, 0xf9, 0x50, 0xd1]), ["avx512dq"]);
        assert_eq!(found(&[0xc4, 0x41, 0x7c, 0x50, 0xd1]), ["avx512dq"]);
        assert_eq!(found(&[0xc5, 0xfd, 0xd7, 0xc3]), ["avx512bw"]);
        // vsqrtpd %xmm1, %xmm2; vpdpbusd %xmm1, %xmm0, %xmm2
        assert!(found(&[0xc5, 0xf9, 0x51, 0xd1, 0xc4, 0xe2, 0x79, 0x50, 0xd1]).is_empty());
    }
}
