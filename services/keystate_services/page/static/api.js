// Calls to the page's server, and the banner that says when they fail.

const banner = document.querySelector("#trouble");
const troubles = new Map();

export const context = { secret: "", survey: null, person: "" };
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** Show what is wrong with one kind of work, or clear that by giving no message. */
export function trouble(kind, message) {
  if (message) troubles.set(kind, message);
  else troubles.delete(kind);
  banner.textContent = [...new Set(troubles.values())].join(" ");
  banner.hidden = !troubles.size;
}

async function request(path, options, read) {
  let error = { code: "UNAVAILABLE", message: "The page's server does not answer. Trying again." };
  try {
    const headers = { Authorization: `Bearer ${context.secret}`, "Content-Type": "application/json" };
    const reply = await fetch(`api/${path}`, { ...options, headers });
    if (reply.ok) return await read(reply);
    error = (await reply.json()).error ?? error;
  } catch {
    // It is away, or a proxy has answered in its place.
  }
  throw new Refusal(error);
}

export const get = (path, query = {}) =>
  request(`${path}?${new URLSearchParams(query)}`, {}, (reply) => reply.json());

export const getClip = (span) => request(`clip?${new URLSearchParams(span)}`, {}, (reply) => reply.blob());

export function post(path, fields = {}) {
  const body = JSON.stringify({ survey: context.survey.digest, ...fields });
  return request(path, { method: "POST", body, signal: AbortSignal.timeout(30_000) }, (reply) => reply.json());
}

/** Repeat a call until it succeeds, or until it is refused with one of the `final` codes. */
export async function patiently(kind, call, final = []) {
  try {
    for (let wait = 250; ; wait = Math.min(2 * wait, 2000)) {
      try {
        return await call();
      } catch (error) {
        if (final.includes(error.code)) throw error;
        trouble(kind, error.message);
        await pause(wait);
      }
    }
  } finally {
    trouble(kind);
  }
}
