/**
 * Passes a stream on, and asks for each piece while the last is still being taken. Both are trips to the host's thread,
 * which `yield*` would make one after the other.
 */
export async function* readAhead<Piece, Result>(stream: AsyncGenerator<Piece, Result>): AsyncGenerator<Piece, Result> {
  let coming = stream.next();
  try {
    for (;;) {
      const { done, value } = await coming;
      if (done) return value;
      coming = stream.next();
      // It may fail while nothing waits for it.
      coming.catch(() => {});
      yield value;
    }
  } finally {
    // If the reader has left, this waits behind the piece that was asked for.
    stream.return(undefined as Result).catch(() => {});
  }
}
