//! Bytes from a node mean the same however they are cut into pieces. The first byte gives the size of those.
#![no_main]

use bytes::Bytes;
use keelson_spdy::{Decoder, Event, Malformed};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&piece, frames)) = input.split_first() else { return };
    assert_eq!(decode(frames, usize::from(piece) + 1), decode(frames, input.len()));
});

/// With adjacent data of one stream joined.
fn decode(frames: &[u8], piece: usize) -> Result<Vec<Event>, Malformed> {
    let (mut decoder, mut events) = (Decoder::default(), Vec::new());
    for mut input in frames.chunks(piece).map(Bytes::copy_from_slice) {
        while let Some(event) = decoder.next(&mut input)? {
            match (events.last_mut(), event) {
                (Some(Event::Data(last, so_far)), Event::Data(stream, more)) if *last == stream => {
                    *so_far = [so_far.clone(), more].concat().into();
                }
                (_, event) => events.push(event),
            }
        }
    }
    Ok(events)
}
