//! Which node ports are taken, and how upstream stores that.

use std::ops::RangeInclusive;

use keelson_api::core::v1::RangeAllocation;
use keelson_apimachinery::meta::TypedObject;

use super::bands;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct PortMap {
    range: RangeInclusive<u16>,
    /// One bit for each port, from the lowest bit of the first byte on.
    bits: Vec<u8>,
}

impl PortMap {
    /// A map in which those of `ports` are taken that lie in the range.
    pub(super) fn new(range: RangeInclusive<u16>, ports: impl IntoIterator<Item = i32>) -> Self {
        let mut map = Self { bits: vec![0; range.len().div_ceil(8)], range };
        ports.into_iter().for_each(|port| map.set(port, true));
        map
    }

    /// `None` if the record is of another range. Its data is one big-endian number, without leading zeros.
    pub(super) fn from_record(range: RangeInclusive<u16>, record: &RangeAllocation) -> Option<Self> {
        let mut map = Self::new(range, []);
        map.bits.iter_mut().zip(record.data.iter().rev()).for_each(|(byte, stored)| *byte = *stored);
        (record.range == map.range_text()).then_some(map)
    }

    pub(super) fn to_record(&self) -> RangeAllocation {
        let data = self.bits.iter().rev().copied().skip_while(|byte| *byte == 0).collect();
        RangeAllocation { range: self.range_text(), data, ..RangeAllocation::named("") }
    }

    pub(super) fn range_text(&self) -> String {
        format!("{}-{}", self.range.start(), self.range.end())
    }

    /// The byte and the bit of a port in the range.
    fn place(&self, port: i32) -> Option<(usize, u8)> {
        let offset = u16::try_from(port).ok().filter(|port| self.range.contains(port))? - self.range.start();
        Some((usize::from(offset / 8), 1 << (offset % 8)))
    }

    pub(super) fn covers(&self, port: i32) -> bool {
        self.place(port).is_some()
    }

    pub(super) fn is_taken(&self, port: i32) -> bool {
        self.place(port).is_some_and(|(byte, bit)| self.bits[byte] & bit != 0)
    }

    /// Does nothing for a port outside the range.
    pub(super) fn set(&mut self, port: i32, taken: bool) {
        if let Some((byte, bit)) = self.place(port) {
            self.bits[byte] = if taken { self.bits[byte] | bit } else { self.bits[byte] & !bit };
        }
    }

    pub(super) fn taken(&self) -> impl Iterator<Item = i32> {
        self.range.clone().map(i32::from).filter(|port| self.is_taken(*port))
    }

    pub(super) fn any_free(&self) -> Option<i32> {
        let (first, size) = (i32::from(*self.range.start()), self.range.len() as u128);
        bands::PORTS.offsets(size, size).map(|offset| first + offset as i32).find(|port| !self.is_taken(*port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_record_is_a_big_endian_number_with_a_bit_for_each_port() {
        for (ports, data) in
            [(vec![], vec![]), (vec![30000], vec![1]), (vec![30001, 30010, 30023], vec![0x80, 0x04, 0x02])]
        {
            let record = PortMap::new(30000..=32767, ports.clone()).to_record();
            assert_eq!((record.range.as_str(), &record.data), ("30000-32767", &data));
            assert_eq!(PortMap::from_record(30000..=32767, &record).map(|map| map.taken().collect()), Some(ports));
            assert!(PortMap::from_record(30000..=31000, &record).is_none());
        }
    }
}
