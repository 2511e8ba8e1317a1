import 'sodium-native'

// The published types lack the IETF variant of ChaCha20-Poly1305, which Noise uses.
declare module 'sodium-native' {

  export function crypto_aead_chacha20poly1305_ietf_encrypt (ciphertext: Uint8Array, message: Uint8Array, ad: Uint8Array, nsec: null, nonce: Uint8Array, key: Uint8Array): number
  export function crypto_aead_chacha20poly1305_ietf_decrypt (message: Uint8Array, nsec: null, ciphertext: Uint8Array, ad: Uint8Array, nonce: Uint8Array, key: Uint8Array): number
}
