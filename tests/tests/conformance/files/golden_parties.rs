//! The golden identity and certificate, and a message.

use super::golden::kept;
use super::*;
use ::runtime::internals::Message;

pub(super) fn identities_keep_their_meaning() {
    let ann = golden::<Identity>("Identity");
    let (known, bob) =
        (kept("Certificate", || ann.certificate()), Identity::generate("bob").unwrap());
    let waiting = Meeting::new(&ann).listen(0).unwrap().accept(&bob.certificate());
    let calling = Meeting::new(&bob).connect(&known, waiting.address().unwrap());
    let other = std::thread::spawn(|| waiting.open(Fingerprint::default()).unwrap());
    assert_eq!(calling.open(Fingerprint::default()).unwrap().peers(), ["ann"]);
    assert_eq!(other.join().unwrap().peers(), ["bob"]);
    assert_eq!(kept("Message", || Message(vec![1, u64::MAX])).0, [1, u64::MAX]);
}
