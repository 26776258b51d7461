// Notes the calls in a block: `stage('A') { }` gives A: { }, and `label 'b'` gives label: 'b'.
class Directives {
    Map found = [:]

    def methodMissing(String name, arguments) {
        def value = arguments[-1]
        found[name == 'stage' ? arguments[0] : name] =
            value instanceof Closure ? value.rehydrate(value.thisObject, value.thisObject, value.thisObject) : value
    }
}
