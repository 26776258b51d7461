// FlowInterruptedException. An abort is an actual interruption, and the removal of an agent is not.
class Interruption extends InterruptedException {
    boolean isActual
}
