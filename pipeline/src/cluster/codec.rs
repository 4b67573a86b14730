//! Tasks on the wire. DataFusion's own encoding can name any file to read or write, so a worker takes from it only
//! the few steps that work on rows alone, above a leaf of ours.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err};
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{
    FunctionRegistry, SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{DistributedConfig, DistributedExt};
use datafusion_proto::physical_plan::{
    DefaultPhysicalProtoConverter, PhysicalExtensionCodec, PhysicalPlanDecodeContext,
    PhysicalProtoConverterExtension as Converter,
};
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{self, PhysicalExprNode, PhysicalPlanNode};
use dreamlog_queries::Plan;
use dreamlog_queries::spread::Order;
use dreamlog_queries::views::without_marks;
use dreamlog_schemas::rows;
use futures::TryStreamExt;
use prost::Message;

use super::depot::Stock;
use super::task::{Task, Work};

pub(super) const NOT_A_TASK: &str = "a dreamlog worker runs only dreamlog's own tasks";

#[derive(Message)]
struct TaskMessage {
    #[prost(uint64, tag = "1")]
    number: u64,
    /// JSON, if there is no plan.
    #[prost(bytes = "vec", tag = "2")]
    head: Vec<u8>,
    #[prost(message, optional, tag = "3")]
    plan: Option<PhysicalPlanNode>,
}

#[derive(Message)]
struct LeafMessage {
    /// JSON.
    #[prost(bytes = "vec", tag = "1")]
    order: Vec<u8>,
    #[prost(message, required, tag = "2")]
    schema: protobuf::Schema,
    #[prost(message, optional, tag = "3")]
    filter: Option<PhysicalExprNode>,
}

fn garbled(cause: impl std::fmt::Display) -> DataFusionError {
    exec_datafusion_err!("a task cannot be read: {cause}")
}

/// The session that tasks are decoded and run in. It has SQL's functions, and no way to any file.
pub(super) fn session(config: SessionConfig) -> Result<SessionState> {
    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(no_disk).build_arc()?;
    runtime.deregister_object_store(ObjectStoreUrl::local_filesystem().as_ref())?;
    let config = config.with_distributed_option_extension(DistributedConfig::default());
    // An answer is compressed already, by the core that made it.
    let config = config.with_distributed_user_codec(TaskCodec).with_distributed_compression(None)?;
    let builder = SessionStateBuilder::new().with_default_features().with_runtime_env(runtime);
    let mut state = builder.with_config(config.with_distributed_metrics_collection(false)?).build();
    datafusion_functions_json::register_all(&mut state)?;
    // It would show the marks that the wire loses, so it stays with the coordinator.
    state.deregister_udf("arrow_metadata")?;
    Ok(state)
}

/// Whether `plan` comes through the wire into a [`session`] with this `context`. The marks on JSON do not.
pub(super) fn survives(plan: &Plan, context: &TaskContext) -> bool {
    let sent = DefaultPhysicalProtoConverter {}.execution_plan_to_proto(plan, &LeafCodec);
    let again = sent.and_then(|sent| decode_plan(&sent, context));
    again.is_ok_and(|again| without_marks(&again.schema()) == without_marks(&plan.schema()))
}

fn decode_plan(plan: &PhysicalPlanNode, context: &TaskContext) -> Result<Plan> {
    let mut step = Some(plan);
    while let Some(PhysicalPlanNode { physical_plan_type }) = step {
        step = match physical_plan_type {
            Some(PhysicalPlanType::Filter(filter)) => filter.input.as_deref(),
            Some(PhysicalPlanType::Projection(projection)) => projection.input.as_deref(),
            Some(PhysicalPlanType::Aggregate(aggregate)) => aggregate.input.as_deref(),
            Some(PhysicalPlanType::Sort(sort)) => sort.input.as_deref(),
            Some(PhysicalPlanType::Extension(leaf)) if leaf.inputs.is_empty() => None,
            _ => return exec_err!("{NOT_A_TASK}"),
        };
    }
    DefaultPhysicalProtoConverter {}
        .proto_to_execution_plan(plan, &PhysicalPlanDecodeContext::new(context, &LeafCodec))
}

#[derive(Debug)]
struct TaskCodec;

impl PhysicalExtensionCodec for TaskCodec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>, _: &dyn Converter) -> Result<()> {
        let Some(Task { number, work }) = node.downcast_ref() else { return exec_err!("{NOT_A_TASK}") };
        let mut message = TaskMessage { number: *number, ..TaskMessage::default() };
        match work {
            Work::Check(head) => message.head = serde_json::to_vec(head).map_err(garbled)?,
            Work::Run(plan) => {
                message.plan =
                    Some(DefaultPhysicalProtoConverter {}.execution_plan_to_proto(plan, &LeafCodec)?);
            }
        }
        message.encode(bytes).map_err(garbled)
    }

    fn try_decode(&self, bytes: &[u8], _: &[Plan], context: &TaskContext, _: &dyn Converter) -> Result<Plan> {
        let TaskMessage { number, head, plan } = TaskMessage::decode(bytes).map_err(garbled)?;
        let work = match plan {
            Some(plan) => Work::Run(decode_plan(&plan, context)?),
            None => Work::Check(serde_json::from_slice(&head).map_err(garbled)?),
        };
        Ok(Arc::new(Task { number, work }))
    }
}

/// For the replay operator and the scan of `events`.
#[derive(Debug)]
struct LeafCodec;

/// `filter`, or none if it failed and `order` can do without.
fn unless_spared<T>(order: &Order, filter: Option<Result<T>>) -> Result<Option<T>> {
    filter.filter(|filter| filter.is_ok() || !order.can_spare_its_filter()).transpose()
}

impl PhysicalExtensionCodec for LeafCodec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>, converter: &dyn Converter) -> Result<()> {
        let Some((order, filter)) = Order::of(&node) else { return exec_err!("{NOT_A_TASK}") };
        let message = LeafMessage {
            filter: unless_spared(
                &order,
                filter.map(|filter| converter.physical_expr_to_proto(&filter, self)),
            )?,
            order: serde_json::to_vec(&order).map_err(garbled)?,
            schema: node.schema().as_ref().try_into().map_err(garbled)?,
        };
        message.encode(bytes).map_err(garbled)
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Plan],
        context: &TaskContext,
        converter: &dyn Converter,
    ) -> Result<Plan> {
        let LeafMessage { order, schema, filter } = LeafMessage::decode(bytes).map_err(garbled)?;
        let order: Order = serde_json::from_slice(&order).map_err(garbled)?;
        let schema = Arc::new(Schema::try_from(&schema).map_err(garbled)?);
        let context = PhysicalPlanDecodeContext::new(context, self);
        let filter =
            filter.map(|filter| converter.proto_to_physical_expr(&filter, &rows::schema(), &context));
        let leaf =
            Arrived { filter: unless_spared(&order, filter)?, order: order.into(), schema: schema.clone() };
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![Arc::new(leaf)], None, [], false, None)?))
    }
}

/// A leaf whose input is read when it is run, since decoding cannot wait.
#[derive(Debug, Clone)]
struct Arrived {
    order: Arc<Order>,
    schema: SchemaRef,
    filter: Option<Arc<dyn PhysicalExpr>>,
}

impl PartitionStream for Arrived {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let Self { order, schema, filter } = self.clone();
        let batches = async move {
            let leaf = order.leaf(schema, filter, &*Stock::of(&context)?).await;
            leaf.map_err(|error| DataFusionError::External(error.into()))?.execute(0, context)
        };
        Box::pin(RecordBatchStreamAdapter::new(
            self.schema.clone(),
            futures::stream::once(batches).try_flatten(),
        ))
    }
}
