// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The records of TLS 1.2: RFC 5288 for AES-GCM, and RFC 7905 for ChaCha20-Poly1305.

use ring::aead::{self, NONCE_LEN};
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, KeyBlockShape, MessageDecrypter,
    MessageEncrypter, Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload,
    Tls12AeadAlgorithm, UnsupportedOperationError, make_tls12_aad,
};
use rustls::{ConnectionTrafficSecrets, Error};

use super::{Cipher, Key, TAG_LEN};

const MAX_PLAIN_LEN: usize = 1 << 14;

struct Tls12 {
    key: Key,
    iv: Iv,
    /// How much of the end of its nonce a record starts with.
    explicit_len: usize,
}

impl Cipher {
    fn explicit_len(&self) -> usize {
        if self.algorithm == &aead::CHACHA20_POLY1305 { 0 } else { 8 }
    }

    fn tls12(&self, key: &AeadKey, fixed: &[u8], explicit: &[u8]) -> Box<Tls12> {
        let mut iv = [0; NONCE_LEN];
        for (byte, given) in iv.iter_mut().zip(fixed.iter().chain(explicit)) {
            *byte = *given;
        }
        Box::new(Tls12 {
            key: Key::new(self, key),
            iv: iv.into(),
            explicit_len: self.explicit_len(),
        })
    }
}

impl Tls12AeadAlgorithm for Cipher {
    fn encrypter(&self, key: AeadKey, fixed: &[u8], explicit: &[u8]) -> Box<dyn MessageEncrypter> {
        self.tls12(&key, fixed, explicit)
    }

    fn decrypter(&self, key: AeadKey, fixed: &[u8]) -> Box<dyn MessageDecrypter> {
        self.tls12(&key, fixed, &[])
    }

    fn key_block_shape(&self) -> KeyBlockShape {
        KeyBlockShape {
            enc_key_len: self.algorithm.key_len(),
            fixed_iv_len: NONCE_LEN - self.explicit_len(),
            explicit_nonce_len: self.explicit_len(),
        }
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: &[u8],
        _: &[u8],
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for Tls12 {
    fn encrypt(
        &mut self,
        record: OutboundPlainMessage<'_>,
        number: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let length = record.payload.len();
        let nonce = Nonce::new(&self.iv, number).0;
        let mut payload = PrefixedPayload::with_capacity(self.encrypted_payload_len(length));
        payload.extend_from_slice(nonce.split_at(NONCE_LEN - self.explicit_len).1);
        payload.extend_from_chunks(&record.payload);
        let aad = make_tls12_aad(number, record.typ, record.version, length);
        self.key.seal(nonce, &aad, &mut payload, self.explicit_len)?;
        Ok(OutboundOpaqueMessage::new(record.typ, record.version, payload))
    }

    fn encrypted_payload_len(&self, length: usize) -> usize {
        self.explicit_len + length + TAG_LEN
    }
}

impl MessageDecrypter for Tls12 {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        number: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let length = record.payload.len().checked_sub(self.explicit_len + TAG_LEN);
        let length = length.ok_or(Error::DecryptError)?;
        // The record's number changes only the last 8 bytes, which AES-GCM takes from the peer.
        let mut nonce = Nonce::new(&self.iv, number).0;
        let explicit = record.payload.split_at(self.explicit_len).0;
        nonce.split_at_mut(NONCE_LEN - self.explicit_len).1.copy_from_slice(explicit);
        let aad = make_tls12_aad(number, record.typ, record.version, length);
        self.key.open(nonce, &aad, &mut record, self.explicit_len)?;
        if length > MAX_PLAIN_LEN {
            return Err(Error::PeerSentOversizedRecord);
        }
        Ok(record.into_plain_message())
    }
}

#[cfg(test)]
mod tests {
    use rustls::{ContentType, ProtocolVersion};

    use super::super::{AES_256_GCM, CHACHA20_POLY1305};
    use super::*;

    const DATA: ContentType = ContentType::ApplicationData;
    const VERSION: ProtocolVersion = ProtocolVersion::TLSv1_2;

    type Pair = (Box<dyn MessageEncrypter>, Box<dyn MessageDecrypter>);

    /// Both ciphers, in TLS 1.2 and in TLS 1.3.
    fn pairs() -> Vec<Pair> {
        let (key, iv) = (|| AeadKey::from([7; 32]), [9; NONCE_LEN]);
        let mut pairs: Vec<Pair> = Vec::new();
        for cipher in [&AES_256_GCM, &CHACHA20_POLY1305] {
            let (fixed, explicit) = iv.split_at(cipher.key_block_shape().fixed_iv_len);
            pairs.push((cipher.encrypter(key(), fixed, explicit), cipher.decrypter(key(), fixed)));
            let tls13: &dyn rustls::crypto::cipher::Tls13AeadAlgorithm = cipher;
            pairs.push((tls13.encrypter(key(), iv.into()), tls13.decrypter(key(), iv.into())));
        }
        pairs
    }

    fn seal(pair: &mut Pair, plain: &[u8], number: u64) -> Vec<u8> {
        let record = OutboundPlainMessage { typ: DATA, version: VERSION, payload: plain.into() };
        pair.0.encrypt(record, number).unwrap().payload.as_ref().to_vec()
    }

    fn open(pair: &mut Pair, mut sealed: Vec<u8>, number: u64) -> Result<Vec<u8>, Error> {
        let record = InboundOpaqueMessage::new(DATA, VERSION, &mut sealed);
        Ok(pair.1.decrypt(record, number)?.payload.to_vec())
    }

    #[test]
    fn a_record_that_is_changed_cut_replayed_or_too_long_is_refused() {
        for pair in &mut pairs() {
            let sealed = seal(pair, b"hello", 3);
            assert_eq!(open(pair, sealed.clone(), 3).unwrap(), b"hello");
            assert_eq!(open(pair, sealed.clone(), 4), Err(Error::DecryptError));
            for place in 0..sealed.len() {
                let mut changed = sealed.clone();
                changed[place] ^= 1;
                assert_eq!(open(pair, changed, 3), Err(Error::DecryptError));
                assert_eq!(open(pair, sealed[..place].to_vec(), 3), Err(Error::DecryptError));
            }
            let long = seal(pair, &[1; MAX_PLAIN_LEN + 1], 5);
            assert_eq!(open(pair, long, 5), Err(Error::PeerSentOversizedRecord));
        }
    }

    #[test]
    fn each_record_has_its_own_nonce() {
        for pair in &mut pairs() {
            let [first, second] = [0, 1].map(|number| seal(pair, &[0; 32], number));
            assert_ne!(first[8..32], second[8..32]);
        }
    }
}
