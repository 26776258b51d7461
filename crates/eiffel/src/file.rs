//! Splits a file into events.

use serde_json::value::RawValue;

use crate::{Event, SetAside, parse};

pub fn read_message(place: impl FnOnce() -> String, message: &[u8]) -> Result<Event, SetAside> {
    parse::event(without_bom(message)).map_err(|reason| SetAside::new(place(), reason, message))
}

/// A JSON array, JSON Lines, or events one after another. The events come oldest first, which
/// spares the ledger from recording results again.
pub fn read_file(name: &str, bytes: &[u8]) -> Result<(Vec<Event>, Vec<SetAside>), String> {
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        return Err(format!("{name} is in UTF-16; save it as UTF-8"));
    }
    let bytes = without_bom(bytes);
    let (mut events, mut set_aside) = (Vec::new(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    for message in
        messages(bytes).map_err(|error| format!("{name} is not a JSON array of events: {error}"))?
    {
        let place = || {
            let offset = message.as_ptr().addr() - bytes.as_ptr().addr();
            line += bytes[counted..offset].iter().filter(|byte| **byte == b'\n').count();
            counted = offset;
            format!("{name}:{line}")
        };
        match read_message(place, message) {
            Ok(event) => events.push(event),
            Err(malformed) => set_aside.push(malformed),
        }
    }
    if let (true, Some(SetAside { place, reason, .. })) = (events.is_empty(), set_aside.first()) {
        return Err(format!(
            "{place}: {reason}; expected Eiffel events, as a JSON array or JSON Lines"
        ));
    }
    events.sort_by_key(|event| event.time);
    Ok((events, set_aside))
}

fn messages(bytes: &[u8]) -> serde_json::Result<Vec<&[u8]>> {
    let values = serde_json::Deserializer::from_slice(bytes).into_iter::<&RawValue>();
    match values.collect::<Result<Vec<_>, _>>() {
        Ok(values) => {
            let mut messages = Vec::new();
            for value in values {
                match value.get().starts_with('[') {
                    true => messages.extend(serde_json::from_str::<Vec<&RawValue>>(value.get())?),
                    false => messages.push(value),
                }
            }
            Ok(messages.into_iter().map(|value| value.get().as_bytes()).collect())
        }
        Err(error) if bytes.trim_ascii_start().starts_with(b"[") => Err(error),
        // A broken line must not take the next ones with it.
        Err(_) => {
            let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            Ok(lines.filter(|line| !line.is_empty()).collect())
        }
    }
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
