//! Many launches that are queued in one call.

use crate::driver::{self, CUgraph, CUgraphExec};
use crate::{Argument, Device, Error, Function, Launch, Stream};

/// A CUDA graph of launches that run in order, with the arguments that they were captured with.
pub struct Graph {
    handle: CUgraphExec,
    device: Device,
    /// Each kernel, once.
    functions: Vec<Function>,
}

/// A graph that is being captured. Until it is finished or dropped, its thread must not allocate or wait.
pub struct Capture {
    stream: Stream,
    functions: Vec<Function>,
    /// The driver wants a capture to end on the thread that began it.
    _thread: std::marker::PhantomData<*const ()>,
    is_open: bool,
}

impl Capture {
    /// Starts a graph with no launches.
    pub fn begin(device: &Device) -> Result<Self, Error> {
        let stream = Stream::new(device)?;
        // In this mode, what other threads allocate or wait for does not break the capture.
        let mode = driver::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is alive, and nothing else has it.
        stream.with(|stream| unsafe { driver::cuStreamBeginCapture_v2(stream, mode) })?;
        Ok(Self { stream, functions: Vec::new(), _thread: std::marker::PhantomData, is_open: true })
    }

    /// Adds a launch, which does not run. The graph keeps the kernel, and none of the buffers.
    ///
    /// # Safety
    ///
    /// The kernel's parameters must be these, in order and in size.
    pub unsafe fn add(
        &mut self,
        kernel: &Function,
        shape: Launch,
        arguments: &[Argument],
    ) -> Result<(), Error> {
        self.stream.check_device(kernel.device())?;
        if !self.functions.iter().any(|known| known.is(kernel)) {
            self.functions.push(kernel.clone());
        }
        // SAFETY: the stream is capturing, so the launch touches no memory.
        unsafe { kernel.queue(&self.stream, shape, arguments) }
    }

    /// Returns the graph, ready to launch.
    pub fn finish(mut self) -> Result<Graph, Error> {
        let mut handle = CUgraphExec::default();
        let device = self.stream.device().clone();
        self.end(|graph| {
            // SAFETY: the graph is alive, and the pointer is to a local.
            let mut instantiate =
                || unsafe { driver::cuGraphInstantiateWithFlags(&mut handle, graph, 0) };
            // It takes memory on the GPU, some of which the pool may be keeping idle.
            instantiate().or_else(|_| {
                device.trim();
                instantiate()
            })
        })?;
        let functions = std::mem::take(&mut self.functions);
        Ok(Graph { handle, device, functions })
    }

    /// Ends the capture, and lends what was captured to `instantiate`.
    fn end(&mut self, instantiate: impl FnOnce(CUgraph) -> Result<(), Error>) -> Result<(), Error> {
        self.is_open = false;
        self.stream.with(|stream| {
            let mut graph = CUgraph::default();
            // SAFETY: this thread began the capture, and the pointer is to a local.
            unsafe { driver::cuStreamEndCapture(stream, &mut graph) }?;
            let instantiated = instantiate(graph);
            // SAFETY: the graph is owned, and an executable does not need it.
            let _ = unsafe { driver::cuGraphDestroy(graph) };
            instantiated
        })
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if self.is_open {
            let _ = self.end(|_| Ok(()));
        }
    }
}

impl Graph {
    /// Queues all its launches, after every conflicting use of some buffers.
    ///
    /// # Safety
    ///
    /// Each launch must meet the contract of [`Function::launch`], with `buffers` for its own.
    pub unsafe fn launch(&mut self, stream: &Stream, buffers: &[Argument]) -> Result<(), Error> {
        stream.check_device(&self.device)?;
        Argument::acquire(buffers, stream)?;
        self.functions.iter().try_for_each(|function| function.hold(stream))?;
        // SAFETY: both handles are alive, and the caller vouches for the kernels.
        stream.with(|stream| unsafe { driver::cuGraphLaunch(self.handle, stream) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handle is owned. The driver keeps a graph that is running until it ends.
        let _ = self.device.context.within(|| unsafe { driver::cuGraphExecDestroy(self.handle) });
    }
}
