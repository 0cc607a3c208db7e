//! The frames of SPDY/3.1 that a client of a kubelet needs. There is no I/O here.
//! It serves Keelson's own server and CLI, and is no public interface.
//!
//! Kubernetes' SPDY has no flow control, and its replies say nothing in their headers. So no header block is ever
//! inflated, and a frame of any length is decoded piece by piece, in constant memory.

#![doc(hidden)]

use bytes::{Buf, BufMut, Bytes};

/// The first two bytes of a control frame: the control bit and the version.
const CONTROL: u16 = 0x8003;
const SYN_STREAM: u16 = 1;
const SYN_REPLY: u16 = 2;
const RST_STREAM: u16 = 3;
const PING: u16 = 6;
const GOAWAY: u16 = 7;
const FIN: u8 = 1;
/// The reason of a reset.
const CANCEL: u32 = 5;
const HEAD_BYTES: usize = 8;
/// The head, and the id with which the payload of each control frame that matters here begins.
const HEAD_AND_ID_BYTES: usize = HEAD_BYTES + 4;
const STREAM_MASK: u32 = u32::MAX >> 1;
const MAX_DATA_BYTES: usize = 32 << 10;
/// The start of a zlib stream with SPDY's dictionary, which is named by its Adler-32.
const ZLIB_HEAD: [u8; 6] = [0x78, 0x20, 0xe3, 0xc6, 0xa7, 0xc2];

/// The stream that a client opens as its `index`th, from 0.
pub fn stream_id(index: usize) -> u32 {
    2 * index as u32 + 1
}

/// Opens the `index`th stream. Streams must be sent in order from 0, and `headers` be short, with names in lower case.
pub fn open_stream(index: usize, headers: &[(&str, &str)]) -> Vec<u8> {
    let mut block = (headers.len() as u32).to_be_bytes().to_vec();
    for text in headers.iter().flat_map(|(name, value)| [name, value]) {
        block.put_u32(text.len() as u32);
        block.put_slice(text.as_bytes());
    }
    // After the id: no associated stream, priority or slot.
    let mut payload = [&stream_id(index).to_be_bytes()[..], &[0; 6]].concat();
    // All header blocks are one zlib stream. They are stored uncompressed, and an empty block flushes each.
    if index == 0 {
        payload.put_slice(&ZLIB_HEAD);
    }
    for block in [&block[..], &[]] {
        payload.put_u8(0);
        payload.put_u16_le(block.len() as u16);
        payload.put_u16_le(!(block.len() as u16));
        payload.put_slice(block);
    }
    control(SYN_STREAM, &payload)
}

/// Opens one stream of each type, as the first of a connection.
pub fn open_streams(types: &[&str]) -> Vec<u8> {
    types.iter().enumerate().flat_map(|(index, kind)| open_stream(index, &[("streamtype", kind)])).collect()
}

/// Gives up a stream in both directions.
pub fn reset(stream: u32) -> Vec<u8> {
    control(RST_STREAM, &[stream.to_be_bytes(), CANCEL.to_be_bytes()].concat())
}

/// Sends bytes on a stream.
pub fn data(stream: u32, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(bytes.len() + HEAD_BYTES);
    bytes.chunks(MAX_DATA_BYTES).for_each(|piece| frame(stream, 0, piece, &mut out));
    out
}

/// Says that nothing more will be sent on a stream.
pub fn end(stream: u32) -> Vec<u8> {
    let mut out = Vec::new();
    frame(stream, FIN, &[], &mut out);
    out
}

/// A client's own pings have odd ids. It echoes those with even ones.
pub fn ping(id: u32) -> Vec<u8> {
    control(PING, &id.to_be_bytes())
}

fn control(kind: u16, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    frame((u32::from(CONTROL) << 16) | u32::from(kind), 0, payload, &mut out);
    out
}

fn frame(first_word: u32, flags: u8, payload: &[u8], out: &mut Vec<u8>) {
    out.put_u32(first_word);
    out.put_u8(flags);
    out.put_uint(payload.len() as u64, 3);
    out.put_slice(payload);
}

/// What a server's frames say.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// The stream is open.
    Accepted(u32),
    /// Some or all of the payload of a data frame. It is never empty.
    Data(u32, Bytes),
    /// The stream was closed or reset.
    Ended(u32),
    /// A ping, or the echo of one.
    Ping(u32),
    /// The server takes no more streams.
    GoneAway,
}

/// The bytes are not frames.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the node sent something other than SPDY/3.1")]
pub struct Malformed;

/// Reads the frames of one connection, however they are cut.
#[derive(Default)]
pub struct Decoder {
    /// What has come of the next frame, up to [`HEAD_AND_ID_BYTES`].
    head: Vec<u8>,
    /// How much of the present frame is still to come.
    remaining: usize,
    /// The stream of those bytes. Those of a control frame are skipped.
    carries: Option<u32>,
    /// The stream that ends with the present frame.
    ends: Option<u32>,
}

impl Decoder {
    /// The next event. `None` means that `input` is used up.
    pub fn next(&mut self, input: &mut Bytes) -> Result<Option<Event>, Malformed> {
        loop {
            if self.remaining == 0
                && let Some(stream) = self.ends.take()
            {
                return Ok(Some(Event::Ended(stream)));
            }
            if input.is_empty() {
                return Ok(None);
            }
            let event = if self.remaining == 0 { self.read_head(input)? } else { self.read_payload(input) };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    fn read_payload(&mut self, input: &mut Bytes) -> Option<Event> {
        let piece = input.split_to(self.remaining.min(input.len()));
        self.remaining -= piece.len();
        self.carries.map(|stream| Event::Data(stream, piece))
    }

    fn read_head(&mut self, input: &mut Bytes) -> Result<Option<Event>, Malformed> {
        let is_control = self.head.first().or(input.first()).is_some_and(|byte| byte & 0x80 != 0);
        let wanted = if is_control { HEAD_AND_ID_BYTES } else { HEAD_BYTES };
        self.head.extend_from_slice(&input.split_to((wanted - self.head.len()).min(input.len())));
        if self.head.len() < wanted {
            return Ok(None);
        }
        let head = std::mem::take(&mut self.head);
        let mut fields = head.as_slice();
        let (first_word, is_last, length) = (fields.get_u32(), fields.get_u8() & FIN != 0, fields.get_uint(3) as usize);
        if !is_control {
            (self.remaining, self.carries, self.ends) = (length, Some(first_word), is_last.then_some(first_word));
            return Ok(None);
        }
        let (version, kind, id) = ((first_word >> 16) as u16, first_word as u16, fields.get_u32());
        self.remaining = length.checked_sub(4).filter(|_| version == CONTROL).ok_or(Malformed)?;
        let stream = id & STREAM_MASK;
        (self.carries, self.ends) = (None, (kind == RST_STREAM || kind == SYN_REPLY && is_last).then_some(stream));
        Ok(match kind {
            SYN_REPLY => Some(Event::Accepted(stream)),
            PING => Some(Event::Ping(id)),
            GOAWAY => Some(Event::GoneAway),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The events in `bytes` if they arrive in pieces of this size, with data taken apart into single bytes.
    fn decode(bytes: &[u8], piece: usize) -> Result<Vec<Event>, Malformed> {
        let (mut decoder, mut events) = (Decoder::default(), Vec::new());
        for mut input in bytes.chunks(piece).map(Bytes::copy_from_slice) {
            while let Some(event) = decoder.next(&mut input)? {
                match event {
                    Event::Data(stream, bytes) => events.extend(single_bytes(stream, &bytes)),
                    other => events.push(other),
                }
            }
            assert!(input.is_empty() && decoder.head.len() < HEAD_AND_ID_BYTES);
        }
        Ok(events)
    }

    fn single_bytes(stream: u32, bytes: &[u8]) -> Vec<Event> {
        bytes.iter().map(|&byte| Event::Data(stream, vec![byte].into())).collect()
    }

    /// A frame, and what it says.
    fn any_frame() -> impl Strategy<Value = (Vec<u8>, Vec<Event>)> {
        (0..7, 1..STREAM_MASK, vec(any::<u8>(), 0..40)).prop_map(|(choice, id, bytes)| {
            let payload = [&id.to_be_bytes()[..], &bytes].concat();
            match choice {
                0 => (data(id, &bytes), single_bytes(id, &bytes)),
                1 => (end(id), vec![Event::Ended(id)]),
                2 => (ping(id), vec![Event::Ping(id)]),
                3 => (control(SYN_REPLY, &payload), vec![Event::Accepted(id)]),
                4 => (reset(id), vec![Event::Ended(id)]),
                5 => (control(GOAWAY, &payload), vec![Event::GoneAway]),
                _ => (control(9, &payload), Vec::new()),
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn frames_mean_the_same_however_they_are_cut(frames in vec(any_frame(), 0..12), piece in 1..60_usize) {
            let (bytes, events): (Vec<_>, Vec<_>) = frames.into_iter().unzip();
            prop_assert_eq!(decode(&bytes.concat(), piece), Ok(events.concat()));
        }

        #[test]
        fn damaged_frames_give_one_outcome_and_no_panic(
            frames in vec(any_frame(), 1..6),
            damage in vec((any::<usize>(), any::<u8>()), 1..4),
            piece in 1..20_usize,
        ) {
            let mut bytes = [ping(1), frames.into_iter().flat_map(|(bytes, _)| bytes).collect()].concat();
            for (place, byte) in damage {
                let place = place % bytes.len();
                bytes[place] = byte;
            }
            prop_assert_eq!(decode(&bytes, piece), decode(&bytes, bytes.len()));
        }
    }

    #[test]
    fn another_version_or_a_control_frame_without_an_id_is_malformed() {
        assert_eq!(decode(&[0x80, 2, 0, 6, 0, 0, 0, 4, 0, 0, 0, 1], 5), Err(Malformed));
        assert_eq!(decode(&[0x80, 3, 0, 6, 0, 0, 0, 3, 0, 0, 0, 1], 5), Err(Malformed));
    }

    #[test]
    fn long_data_takes_several_frames() {
        let bytes = vec![7; MAX_DATA_BYTES + 1];
        let encoded = data(3, &bytes);
        assert_eq!(encoded.len(), bytes.len() + 2 * HEAD_BYTES);
        assert_eq!(decode(&encoded, 1000), Ok(single_bytes(3, &bytes)));
    }

    #[test]
    fn header_blocks_inflate_one_by_one() {
        let (frames, mut inflater) = (open_streams(&["error", "stdin"]), flate2::Decompress::new(false));
        let mut rest = frames.as_slice();
        for (id, name) in [(1, "error"), (3, "stdin")] {
            assert_eq!(rest.get_u32(), 0x8003_0001);
            let payload;
            let length = rest.get_u32() as usize;
            (payload, rest) = rest.split_at(length);
            assert_eq!(payload[..10], [0, 0, 0, id, 0, 0, 0, 0, 0, 0]);
            let block = if id == 1 { payload[10..].strip_prefix(&ZLIB_HEAD).unwrap() } else { &payload[10..] };
            let mut headers = Vec::with_capacity(100);
            inflater.decompress_vec(block, &mut headers, flate2::FlushDecompress::Sync).unwrap();
            assert_eq!(headers, format!("\0\0\0\x01\0\0\0\x0astreamtype\0\0\0\x05{name}").as_bytes());
        }
    }
}
