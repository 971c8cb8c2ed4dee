// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Encrypts and decrypts records, as in RFC 8446 section 5.2.

#[cfg(feature = "tls12")]
mod tls12;

use ring::aead::{self, Aad, LessSafeKey, MAX_TAG_LEN as TAG_LEN, NONCE_LEN, UnboundKey};
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, MessageDecrypter, MessageEncrypter,
    Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload, Tls13AeadAlgorithm,
    UnsupportedOperationError, make_tls13_aad,
};
use rustls::{ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion};

pub(super) static AES_128_GCM: Cipher =
    Cipher { algorithm: &aead::AES_128_GCM, records_per_key: 1 << 24 };
pub(super) static AES_256_GCM: Cipher =
    Cipher { algorithm: &aead::AES_256_GCM, records_per_key: 1 << 24 };
pub(super) static CHACHA20_POLY1305: Cipher =
    Cipher { algorithm: &aead::CHACHA20_POLY1305, records_per_key: u64::MAX };

pub(super) struct Cipher {
    algorithm: &'static aead::Algorithm,
    /// RFC 8446 section 5.5.
    pub(super) records_per_key: u64,
}

/// The key of one direction. A key of the wrong length is `None`, and fails every record.
struct Key(Option<LessSafeKey>);

struct Tls13 {
    key: Key,
    iv: Iv,
}

impl Key {
    fn new(cipher: &Cipher, key: &AeadKey) -> Self {
        Self(UnboundKey::new(cipher.algorithm, key.as_ref()).ok().map(LessSafeKey::new))
    }

    /// Encrypts `payload` from `start` on, and appends the tag.
    fn seal(
        &self,
        nonce: [u8; NONCE_LEN],
        aad: &[u8],
        payload: &mut PrefixedPayload,
        start: usize,
    ) -> Result<(), Error> {
        let (Some(key), Some(plain)) = (&self.0, payload.as_mut().get_mut(start..)) else {
            return Err(Error::EncryptError);
        };
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        let tag = key.seal_in_place_separate_tag(nonce, Aad::from(aad), plain);
        payload.extend_from_slice(tag.map_err(|_| Error::EncryptError)?.as_ref());
        Ok(())
    }

    /// Decrypts the record from `start` on, and leaves only the plain text in it.
    fn open(
        &self,
        nonce: [u8; NONCE_LEN],
        aad: &[u8],
        record: &mut InboundOpaqueMessage<'_>,
        start: usize,
    ) -> Result<(), Error> {
        let key = self.0.as_ref().ok_or(Error::DecryptError)?;
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        let plain = key.open_within(nonce, Aad::from(aad), &mut record.payload, start..);
        let length = plain.map_err(|_| Error::DecryptError)?.len();
        record.payload.truncate(length);
        Ok(())
    }
}

impl Tls13AeadAlgorithm for Cipher {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Box::new(Tls13 { key: Key::new(self, &key), iv })
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Box::new(Tls13 { key: Key::new(self, &key), iv })
    }

    fn key_len(&self) -> usize {
        self.algorithm.key_len()
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: Iv,
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl MessageEncrypter for Tls13 {
    fn encrypt(
        &mut self,
        record: OutboundPlainMessage<'_>,
        number: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let length = self.encrypted_payload_len(record.payload.len());
        let mut payload = PrefixedPayload::with_capacity(length);
        payload.extend_from_chunks(&record.payload);
        payload.extend_from_slice(&record.typ.to_array());
        self.key.seal(Nonce::new(&self.iv, number).0, &make_tls13_aad(length), &mut payload, 0)?;
        // From outside, every record looks like the application data of TLS 1.2.
        let (kind, version) = (ContentType::ApplicationData, ProtocolVersion::TLSv1_2);
        Ok(OutboundOpaqueMessage::new(kind, version, payload))
    }

    fn encrypted_payload_len(&self, length: usize) -> usize {
        length + size_of::<u8>() + TAG_LEN
    }
}

impl MessageDecrypter for Tls13 {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        number: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let aad = make_tls13_aad(record.payload.len());
        self.key.open(Nonce::new(&self.iv, number).0, &aad, &mut record, 0)?;
        record.into_tls13_unpadded_message()
    }
}
