// How the parts of the page tell each other that something happened.

const hub = new EventTarget();

export function emit(name, detail) {
  hub.dispatchEvent(new CustomEvent(name, { detail }));
}

/** Listen to one name or several, until `signal` aborts. */
export function on(names, handle, signal) {
  for (const name of [names].flat()) {
    hub.addEventListener(name, (event) => handle(event.detail), { signal });
  }
}

/** Wrap background work so that calls collapse: one run at a time, and a rest after each. */
export function paced(work, restMilliseconds, signal) {
  let [wanted, running] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted && !signal?.aborted) {
      wanted = false;
      try {
        await work();
      } catch (error) {
        // What is on the page stays, and the top bar tells of an outage.
        if (error.status === undefined && error.name !== "AbortError") reportError(error);
      }
      await pause(restMilliseconds);
    }
    running = false;
  };
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Wrap a request so that a newer call aborts the older, and answers for it too. */
export function latest(request, signal) {
  let [previous, newest] = [null, null];
  return (...values) => {
    previous?.abort();
    previous = new AbortController();
    const answer = request(AbortSignal.any([signal, previous.signal]), ...values).catch((error) =>
      answer === newest ? Promise.reject(error) : newest,
    );
    return (newest = answer);
  };
}
