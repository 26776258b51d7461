// A step failed. Any other exception is a mistake in the Groovy.
class Failure extends RuntimeException {
    Failure(String message) { super(message) }
}
