import { constants, createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { compileRego } from '../index.ts';

const rsa = generateKeyPairSync('rsa', { modulusLength: 2048 });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

function signer({ publicKey, privateKey }, hash, options) {
  const jwk = publicKey.export({ format: 'jwk' });
  return {
    keys: [publicKey.export({ type: 'spki', format: 'pem' }), JSON.stringify(jwk), JSON.stringify({ keys: [jwk] })],
    signatureOf: (signed) => sign(hash, Buffer.from(signed), { key: privateKey, ...options }),
  };
}

const SIGNERS = [256, 384, 512].flatMap((bits) => {
  const hash = `sha${bits}`;
  const curve = generateKeyPairSync('ec', { namedCurve: `P-${bits === 512 ? 521 : bits}` });
  return [
    [`hs${bits}`, { keys: ['secret'], signatureOf: (signed) => createHmac(hash, 'secret').update(signed).digest() }],
    [`rs${bits}`, signer(rsa, hash)],
    [`ps${bits}`, signer(rsa, hash, { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: bits / 8 })],
    [`es${bits}`, signer(curve, hash, { dsaEncoding: 'ieee-p1363' })],
  ];
});

test.each([...SIGNERS, ['eddsa', signer(generateKeyPairSync('ed25519'), null)]])(
  'io.jwt.verify_%s accepts a signed token, and no altered one',
  (algorithm, { keys, signatureOf }) => {
    const program = compileRego([`package t\np := io.jwt.verify_${algorithm}(input.token, input.key)`], {
      version: 'v1',
    });
    const [signed, altered] = ['a', 'b'].map((sub) => `${encode({ alg: algorithm.toUpperCase() })}.${encode({ sub })}`);
    const signature = signatureOf(signed).toString('base64url');
    for (const key of keys) {
      const verify = (start) => program.evaluate('data.t.p', { input: { token: `${start}.${signature}`, key } });
      expect([verify(signed), verify(altered)]).toEqual([true, false]);
    }
  },
);
