//! A CUDA graph. It is built node by node, because capturing the stream would take in other threads' work.

use super::{checked, context::Context, output, stream::Module};
use crate::Result;
use crate::backend::gpu::{Node, with_pointers};
use cudarc::driver::sys;
use std::ptr::null_mut;

pub(super) struct Graph {
    context: &'static Context,
    handle: sys::CUgraphExec,
}

// SAFETY: any thread may use the handle, once it has made the context current.
unsafe impl Send for Graph {}

impl Graph {
    /// A chain of the nodes.
    pub fn new(context: &'static Context, nodes: &[Node<Module>]) -> Result<Graph> {
        context.enter()?;
        // SAFETY: the driver writes the handle.
        let chain = unsafe { output(|chain| sys::cuGraphCreate(chain, 0))? };
        let last = nodes.iter().try_fold(None, |last, node| append(chain, last, node).map(Some));
        // SAFETY: the chain is valid until it is destroyed, and its instance does not need it.
        unsafe {
            let handle = last.and_then(|_| output(|handle| sys::cuGraphInstantiateWithFlags(handle, chain, 0)));
            sys::cuGraphDestroy(chain);
            Ok(Graph { context, handle: handle? })
        }
    }

    /// # Safety
    /// The stream must be of the graph's context, and the addresses in the nodes must be valid.
    pub unsafe fn launch(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: as the caller promises.
        checked(unsafe { sys::cuGraphLaunch(self.handle, stream) })
    }
}

fn append(chain: sys::CUgraph, last: Option<sys::CUgraphNode>, node: &Node<Module>) -> Result<sys::CUgraphNode> {
    with_pointers(&node.words, &node.module.parameters, |parameters| {
        let launch = sys::CUDA_KERNEL_NODE_PARAMS {
            func: node.module.function,
            gridDimX: node.geometry.blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: node.module.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: node.geometry.chip_bytes as u32,
            kernelParams: parameters,
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let before = last.as_slice();
        // SAFETY: `last` is a node of the chain, and the driver copies the parameters and writes the new node.
        unsafe { output(|new| sys::cuGraphAddKernelNode_v2(new, chain, before.as_ptr(), before.len(), &launch)) }
    })
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is not launched again, and the driver lets its runs finish.
        self.context.enter().map(|()| unsafe { sys::cuGraphExecDestroy(self.handle) }).ok();
    }
}
