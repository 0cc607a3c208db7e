//! The keys and tokens in `testdata` were made by openssl, and guard nothing.

use jiff::{SignedDuration, Timestamp};
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, PKCS_ED25519};
use serde_json::{Value, json};

use super::*;

const RSA: &str = include_str!("testdata/rsa-pkcs1.pem");
const RSA_PUBLIC: &str = include_str!("testdata/rsa-public.pem");

fn pkcs8(algorithm: &'static rcgen::SignatureAlgorithm) -> String {
    KeyPair::generate_for(algorithm).unwrap().serialize_pem()
}

fn verify(token: &str, keys: &[PublicKey]) -> Result<Value, TokenError> {
    Unverified::parse(token).unwrap().verify(keys, Algorithm::ALL).map(|claims| claims.0.into())
}

#[test]
fn a_key_in_any_form_signs_what_its_public_half_verifies() {
    for (pem, algorithm) in [
        (RSA.to_owned(), Algorithm::Rs256),
        (RSA.replace('\n', "\r\n"), Algorithm::Rs256),
        (include_str!("testdata/p256-sec1.pem").to_owned(), Algorithm::Es256),
        (pkcs8(&PKCS_ECDSA_P256_SHA256), Algorithm::Es256),
        (pkcs8(&PKCS_ECDSA_P384_SHA384), Algorithm::Es384),
    ] {
        let (key, public) = (SigningKey::from_pem(&pem).unwrap(), PublicKey::all_from_pem(&pem).unwrap());
        assert_eq!(key.public_key().algorithm(), algorithm);
        assert_eq!(PublicKey::from_jwk(&public[0].to_jwk()).as_ref(), Some(key.public_key()));
        assert_eq!(verify(&key.sign(&json!({"sub": "a"})).unwrap(), &public), Ok(json!({"sub": "a"})), "{algorithm:?}");
    }
}

#[test]
fn ecdsa_signatures_with_leading_zeros_keep_their_width() {
    // About one signature in 128 has a number that is short by a byte.
    let key = SigningKey::generate().unwrap();
    assert_eq!(key.public_key().algorithm(), Algorithm::Es256);
    for number in 0..1000 {
        let token = key.sign(&json!({"n": number})).unwrap();
        assert_eq!(verify(&token, std::slice::from_ref(key.public_key())), Ok(json!({"n": number})));
    }
}

#[test]
fn tokens_of_another_signer_verify_with_each_rsa_algorithm() {
    let keys = PublicKey::all_from_pem(RSA_PUBLIC).unwrap();
    assert_eq!(keys[0].id(), "Ke1Tj9-PqvJPNraLld-vqANHoJMP5cc88OiDR3kc75c");
    let tokens: Vec<_> =
        include_str!("testdata/rsa-tokens.txt").lines().map(|token| verify(token, &keys).unwrap()).collect();
    assert_eq!(tokens, vec![json!({"sub": "a"}); 6]);
}

#[test]
fn a_key_that_cannot_be_used_says_why() {
    for (pem, error) in [
        (String::new(), KeyError::Missing),
        (pkcs8(&PKCS_ED25519), KeyError::Unsupported),
        (RSA_PUBLIC.replacen("MII", "AAA", 1), KeyError::Unsupported),
    ] {
        assert_eq!(PublicKey::all_from_pem(&pem), Err(error), "{pem}");
    }
    assert_eq!(SigningKey::from_pem(RSA_PUBLIC).err(), Some(KeyError::Missing));
}

#[test]
fn no_change_to_a_token_leaves_it_valid() {
    let key = SigningKey::from_pem(RSA).unwrap();
    let token = key.sign(&json!({"sub": "a"})).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for position in 0..token.len() {
        let mut changed = token.clone();
        changed
            .replace_range(position..=position, random.choice(["A", "a", "0", "-", "_", ".", "=", "é", " "]).unwrap());
        let verified = Unverified::parse(&changed)
            .is_some_and(|parsed| parsed.verify(std::slice::from_ref(key.public_key()), Algorithm::ALL).is_ok());
        assert_eq!(verified, changed == token, "{changed}");
    }
}

#[test]
fn a_token_lives_between_its_times() {
    let (now, minute) = (Timestamp::from_second(1000).unwrap(), SignedDuration::from_mins(1));
    for (claims, expected) in [
        (json!({"exp": 1100}), Ok(160)),
        (json!({"exp": 950.5, "nbf": 1060}), Ok(10)),
        (json!({"exp": 939}), Err(TokenError::Expired)),
        (json!({"exp": 2000, "nbf": 1061}), Err(TokenError::Early)),
        (json!({}), Err(TokenError::Claim("exp".into()))),
        (json!({"exp": 1e300}), Err(TokenError::Claim("exp".into()))),
    ] {
        let remaining = Claims(serde_json::from_value(claims.clone()).unwrap()).remaining_life(now, minute, minute);
        assert_eq!(remaining.map(|time| time.as_secs()), expected, "{claims}");
    }
}
