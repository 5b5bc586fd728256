//! Reads any bytes as a connection's frames, which carry the reports of tasks.
#![no_main]

#[expect(dead_code, reason = "only a connection needs the rest")]
#[path = "../../../scheduler-cluster/src/net/frame.rs"]
mod frame;

use std::io::{self, Read};

use firesteel::TaskReport;
use frame::Assembly;

const LIMIT: usize = 1 << 16;

fn assemble(stream: &mut &[u8]) -> io::Result<Assembly> {
    let (mut message, mut set_aside) = (Assembly::new(LIMIT), 0);
    while !message.is_whole() {
        let mut header = [0; _];
        stream.read_exact(&mut header)?;
        let body = message.body(header)?;
        set_aside += body.len();
        assert!(set_aside <= LIMIT);
        stream.read_exact(body)?;
    }
    Ok(message)
}

fn framed(report: &TaskReport) -> Vec<u8> {
    let mut frames = Vec::new();
    frame::write(report, &mut frames);
    frames
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut stream = stream;
    while let Ok(message) = assemble(&mut stream) {
        if let Ok(report) = message.decode() {
            let sent = framed(&report);
            let received = assemble(&mut &sent[..]).and_then(Assembly::decode).unwrap();
            assert_eq!(framed(&received), sent);
        }
    }
});
