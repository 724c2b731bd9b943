// Requests to the server, and the token that goes with them. /openapi.json describes the replies.

const tokenKey = "deltactl.token";

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (secret) => sessionStorage.setItem(tokenKey, secret),
  forget: () => sessionStorage.removeItem(tokenKey),
};

export class Failure extends Error {
  /** @param {number} status is 0 if the server has not answered */
  constructor(status, message, code = "") {
    super(message);
    this.status = status;
    this.code = code;
  }
}

let requests = new AbortController();

/** Ends the requests of a view that has been left. */
export function abandonRequests() {
  requests.abort();
  requests = new AbortController();
}

export const tablePath = (name, rest = "") => `v1/tables/${encodeURIComponent(name)}${rest}`;

/** Returns the JSON at a path. It throws a Failure, or an AbortError once abandoned. */
export async function get(path) {
  const { signal } = requests;
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const reply = await fetch(path, { headers, signal, redirect: "error" }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  signal.throwIfAborted();
  if (!reply) throw new Failure(0, "it may have stopped, or the network may be down");
  if (reply.ok && body) return body;
  throw new Failure(reply.status, body?.error?.message ?? `the reply, with status ${reply.status}, cannot be read`, body?.error?.code);
}
