export type Result<T, E> = Ok<T, E> | Err<T, E>

interface Cases<T, E, R> {
  ok(value: T): R
  err(error: E): R
}

export class Ok<T, E = never> {
  readonly status = 'ok'
  readonly value: T

  constructor(value: T) {
    this.value = value
  }

  isOk(): this is Ok<T, E> {
    return true
  }

  isErr(): this is Err<T, E> {
    return false
  }

  unwrap(): T {
    return this.value
  }

  unwrapError(): E {
    throw new Error('The result is not an error')
  }

  unwrapOr<U>(_fallback: U): T | U {
    return this.value
  }

  map<U>(change: (value: T) => U): Result<U, E> {
    return new Ok(change(this.value))
  }

  mapError<F>(_change: (error: E) => F): Result<T, F> {
    return new Ok(this.value)
  }

  andThen<U, F>(next: (value: T) => Result<U, F>): Result<U, E | F> {
    return next(this.value)
  }

  match<R>(cases: Cases<T, E, R>): R {
    return cases.ok(this.value)
  }

  tap(observe: (value: T) => void): Result<T, E> {
    observe(this.value)
    return this
  }
}

export class Err<T, E> {
  readonly status = 'error'
  readonly error: E

  constructor(error: E) {
    this.error = error
  }

  isOk(): this is Ok<T, E> {
    return false
  }

  isErr(): this is Err<T, E> {
    return true
  }

  unwrap(): T {
    const message = (this.error as { message?: unknown } | undefined)?.message ?? this.error
    throw new Error(String(message), { cause: this.error })
  }

  unwrapError(): E {
    return this.error
  }

  unwrapOr<U>(fallback: U): T | U {
    return fallback
  }

  map<U>(_change: (value: T) => U): Result<U, E> {
    return new Err(this.error)
  }

  mapError<F>(change: (error: E) => F): Result<T, F> {
    return new Err(change(this.error))
  }

  andThen<U, F>(_next: (value: T) => Result<U, F>): Result<U, E | F> {
    return new Err(this.error)
  }

  match<R>(cases: Cases<T, E, R>): R {
    return cases.err(this.error)
  }

  tap(_observe: (value: T) => void): Result<T, E> {
    return this
  }
}
