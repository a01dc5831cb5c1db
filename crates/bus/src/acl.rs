//! ACLs and SCRAM users. `rdkafka` has no safe calls for them.
#![allow(unsafe_code)]

use std::{
    collections::BTreeSet,
    ffi::{CStr, CString, c_char},
    ptr,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rdkafka::bindings::{
    rd_kafka_AclOperation_t::{self as Operation, *},
    rd_kafka_AclPermissionType_t::{self as Permission, *},
    rd_kafka_ResourcePatternType_t::{self as Pattern, *},
    rd_kafka_ResourceType_t::{self as ResourceType, *},
    rd_kafka_ScramMechanism_t::*,
    *,
};
use rdkafka::error::RDKafkaErrorCode;
use team::{Access, Grant, Resource};

use crate::{
    Bus,
    admin::{CHANGES_PER_REQUEST, Client, PATIENCE},
};

/// Kafka's minimum. Secrets are random, so more would add nothing.
const SCRAM_ITERATIONS: i32 = 4096;

impl Bus {
    async fn administer<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Client) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|admin| call(&*admin.client()?)).await
    }

    /// Fails unless the broker enforces ACLs on Sideband's topics.
    ///
    /// A broker may allow everyone on a topic that has no ACL. This one, which denies anonymous users, gives all
    /// Sideband topics one.
    pub async fn require_acls(&self) -> Result<()> {
        let everything = Resource::TopicPrefix(format!("{}.", self.settings.prefix));
        let provisions = self.settings.provisions();
        self.administer(move |admin| {
            if !provisions {
                // Only a broker that enforces ACLs lists them, or refuses to.
                let is_refusal =
                    |error: &anyhow::Error| error.downcast_ref() == Some(&RDKafkaErrorCode::ClusterAuthorizationFailed);
                return describe(admin).err().filter(|error| !is_refusal(error)).map_or(Ok(()), Err);
            }
            let deny =
                binding("ANONYMOUS", &everything, RD_KAFKA_ACL_OPERATION_ALL, RD_KAFKA_ACL_PERMISSION_TYPE_DENY)?;
            create(admin, &[deny])
        })
        .await
        .context("the broker must enforce ACLs, or any member could speak as another; set its authorizer.class.name")
    }

    /// What Kafka allows on the topics and groups whose names start with `prefix`.
    pub async fn grants(&self, prefix: &str) -> Result<BTreeSet<Grant>> {
        let prefix = prefix.to_owned();
        self.administer(move |admin| {
            Ok(describe(admin)?.into_iter().filter(|grant| parts(&grant.resource).2.starts_with(&prefix)).collect())
        })
        .await
    }

    /// Returns once a broker knows of them, which is a moment after the controller does.
    pub async fn grant(&self, grants: Vec<Grant>) -> Result<()> {
        self.administer(move |admin| {
            grants.chunks(CHANGES_PER_REQUEST).try_for_each(|some| create(admin, &allow(some)?))?;
            let deadline = Instant::now() + PATIENCE;
            while let Some(last) = grants.last()
                && !describe(admin)?.contains(last)
            {
                ensure!(Instant::now() < deadline, "the broker has not learnt of new ACLs");
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok(())
        })
        .await
    }

    pub async fn withdraw(&self, grants: Vec<Grant>) -> Result<()> {
        self.administer(move |admin| {
            grants.chunks(CHANGES_PER_REQUEST).try_for_each(|some| delete(admin, &allow(some)?))
        })
        .await
    }

    /// Sets a SCRAM user's password or, with none, deletes the user. That leaves its open connections working.
    pub async fn set_user(&self, user: &str, password: Option<&str>) -> Result<()> {
        let (user, password) = (CString::new(user)?, password.map(str::to_owned));
        let mechanism = match self.settings.kafka.get("sasl.mechanism").map(String::as_str) {
            Some("SCRAM-SHA-256") => RD_KAFKA_SCRAM_MECHANISM_SHA_256,
            _ => RD_KAFKA_SCRAM_MECHANISM_SHA_512,
        };
        self.administer(move |admin| alter_user(admin, &user, mechanism, password.as_deref())).await
    }
}

/// A librdkafka object with the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        ensure!(!pointer.is_null(), "Kafka gave no answer, or librdkafka refused the request");
        Ok(Self(pointer, destroy))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is not null, is owned by this value alone, and came with its own destructor.
        unsafe { self.1(self.0) }
    }
}

type Binding = Owned<rd_kafka_AclBinding_t>;

const OPERATIONS: [(Access, Operation); 6] = [
    (Access::Read, RD_KAFKA_ACL_OPERATION_READ),
    (Access::Write, RD_KAFKA_ACL_OPERATION_WRITE),
    (Access::Describe, RD_KAFKA_ACL_OPERATION_DESCRIBE),
    (Access::Delete, RD_KAFKA_ACL_OPERATION_DELETE),
    (Access::Alter, RD_KAFKA_ACL_OPERATION_ALTER),
    (Access::All, RD_KAFKA_ACL_OPERATION_ALL),
];

fn allow(grants: &[Grant]) -> Result<Vec<Binding>> {
    let allow = |grant: &Grant| {
        let (_, operation) =
            OPERATIONS.iter().find(|(access, _)| *access == grant.access).context("each access has an operation")?;
        binding(&grant.user, &grant.resource, *operation, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW)
    };
    grants.iter().map(allow).collect()
}

fn parts(resource: &Resource) -> (ResourceType, Pattern, &str) {
    match resource {
        Resource::Topic(name) => (RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_LITERAL, name),
        Resource::TopicPrefix(name) => (RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_PREFIXED, name),
        Resource::Group(name) => (RD_KAFKA_RESOURCE_GROUP, RD_KAFKA_RESOURCE_PATTERN_LITERAL, name),
        Resource::GroupPrefix(name) => (RD_KAFKA_RESOURCE_GROUP, RD_KAFKA_RESOURCE_PATTERN_PREFIXED, name),
        // In an ACL, librdkafka's broker is Kafka's cluster.
        Resource::Cluster => (RD_KAFKA_RESOURCE_BROKER, RD_KAFKA_RESOURCE_PATTERN_LITERAL, "kafka-cluster"),
    }
}

fn binding(user: &str, resource: &Resource, operation: Operation, permission: Permission) -> Result<Binding> {
    let (kind, pattern, name) = parts(resource);
    let (name, principal) = (CString::new(name)?, CString::new(format!("User:{user}"))?);
    let (name, principal, host) = (name.as_ptr(), principal.as_ptr(), c"*".as_ptr());
    // SAFETY: the strings outlive the call, which copies them. An error buffer of size 0 is never written.
    let binding = unsafe {
        rd_kafka_AclBinding_new(kind, name, pattern, principal, host, operation, permission, ptr::null_mut(), 0)
    };
    Owned::new(binding, rd_kafka_AclBinding_destroy)
}

fn resource(kind: ResourceType, pattern: Pattern, name: String) -> Option<Resource> {
    match (kind, pattern) {
        (RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_LITERAL) => Some(Resource::Topic(name)),
        (RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_PATTERN_PREFIXED) => Some(Resource::TopicPrefix(name)),
        (RD_KAFKA_RESOURCE_GROUP, RD_KAFKA_RESOURCE_PATTERN_LITERAL) => Some(Resource::Group(name)),
        (RD_KAFKA_RESOURCE_GROUP, RD_KAFKA_RESOURCE_PATTERN_PREFIXED) => Some(Resource::GroupPrefix(name)),
        (RD_KAFKA_RESOURCE_BROKER, _) => Some(Resource::Cluster),
        _ => None,
    }
}

/// Starts a request on a queue of its own, and waits for its result.
fn request(
    admin: &Client,
    start: impl FnOnce(*mut rd_kafka_t, *mut rd_kafka_queue_t),
) -> Result<Owned<rd_kafka_event_t>> {
    let client = admin.inner().native_ptr();
    // SAFETY: `admin` keeps the client alive, and the queue and the event are used only while owned here.
    unsafe {
        let queue = Owned::new(rd_kafka_queue_new(client), rd_kafka_queue_destroy)?;
        start(client, queue.0);
        let event = Owned::new(rd_kafka_queue_poll(queue.0, PATIENCE.as_millis() as i32), rd_kafka_event_destroy)?;
        if rd_kafka_event_error(event.0) != rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
            let code = RDKafkaErrorCode::from(rd_kafka_event_error(event.0));
            return Err(code).context(text(rd_kafka_event_error_string(event.0)));
        }
        Ok(event)
    }
}

fn create(admin: &Client, bindings: &[Binding]) -> Result<()> {
    let mut pointers: Vec<_> = bindings.iter().map(|binding| binding.0).collect();
    // SAFETY: the request copies the bindings, and the results belong to the event, which outlives their use.
    unsafe {
        let event = request(admin, |client, queue| {
            rd_kafka_CreateAcls(client, pointers.as_mut_ptr(), pointers.len(), ptr::null(), queue)
        })?;
        let results = items(rd_kafka_event_CreateAcls_result(event.0), rd_kafka_CreateAcls_result_acls);
        results.into_iter().try_for_each(|result| check(rd_kafka_acl_result_error(result)))
    }
}

fn delete(admin: &Client, bindings: &[Binding]) -> Result<()> {
    let mut pointers: Vec<_> = bindings.iter().map(|binding| binding.0).collect();
    // SAFETY: as in `create`. A binding is also the filter that matches only itself.
    unsafe {
        let event = request(admin, |client, queue| {
            rd_kafka_DeleteAcls(client, pointers.as_mut_ptr(), pointers.len(), ptr::null(), queue)
        })?;
        let results = items(rd_kafka_event_DeleteAcls_result(event.0), rd_kafka_DeleteAcls_result_responses);
        results.into_iter().try_for_each(|result| check(rd_kafka_DeleteAcls_result_response_error(result)))
    }
}

fn describe(admin: &Client) -> Result<Vec<Grant>> {
    // SAFETY: null strings are a filter's wildcards. The bindings belong to the event, which outlives their use.
    unsafe {
        let filter = rd_kafka_AclBindingFilter_new(
            RD_KAFKA_RESOURCE_ANY,
            ptr::null(),
            RD_KAFKA_RESOURCE_PATTERN_ANY,
            ptr::null(),
            ptr::null(),
            RD_KAFKA_ACL_OPERATION_ANY,
            RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW,
            ptr::null_mut(),
            0,
        );
        let filter = Owned::new(filter, rd_kafka_AclBinding_destroy)?;
        let event = request(admin, |client, queue| rd_kafka_DescribeAcls(client, filter.0, ptr::null(), queue))?;
        let grant = |acl| {
            let (access, _) =
                *OPERATIONS.iter().find(|(_, operation)| *operation == rd_kafka_AclBinding_operation(acl))?;
            let (kind, pattern) = (rd_kafka_AclBinding_restype(acl), rd_kafka_AclBinding_resource_pattern_type(acl));
            let user = text(rd_kafka_AclBinding_principal(acl)).strip_prefix("User:")?.to_owned();
            Some(Grant { user, access, resource: resource(kind, pattern, text(rd_kafka_AclBinding_name(acl)))? })
        };
        let bindings = items(rd_kafka_event_DescribeAcls_result(event.0), rd_kafka_DescribeAcls_result_acls);
        Ok(bindings.into_iter().filter_map(grant).collect())
    }
}

fn alter_user(admin: &Client, user: &CStr, mechanism: rd_kafka_ScramMechanism_t, password: Option<&str>) -> Result<()> {
    // SAFETY: the calls copy the name and password, and with a null salt make one. The responses belong to the event.
    unsafe {
        let user = user.as_ptr();
        let change = match password {
            Some(password) => {
                let (bytes, length) = (password.as_ptr(), password.len());
                rd_kafka_UserScramCredentialUpsertion_new(
                    user,
                    mechanism,
                    SCRAM_ITERATIONS,
                    bytes,
                    length,
                    ptr::null(),
                    0,
                )
            }
            None => rd_kafka_UserScramCredentialDeletion_new(user, mechanism),
        };
        let mut change = Owned::new(change, rd_kafka_UserScramCredentialAlteration_destroy)?;
        let event = request(admin, |client, queue| {
            rd_kafka_AlterUserScramCredentials(client, &mut change.0, 1, ptr::null(), queue)
        })?;
        let result = rd_kafka_event_AlterUserScramCredentials_result(event.0);
        let mut errors = items(result, rd_kafka_AlterUserScramCredentials_result_responses)
            .into_iter()
            .map(|response| rd_kafka_AlterUserScramCredentials_result_response_error(response));
        let already_gone = rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_RESOURCE_NOT_FOUND;
        errors.try_for_each(|error| if rd_kafka_error_code(error) == already_gone { Ok(()) } else { check(error) })
    }
}

/// # Safety
/// `result` must be live, and of the type that `list` takes.
unsafe fn items<R, T>(
    result: *const R,
    list: unsafe extern "C" fn(*const R, *mut usize) -> *mut *const T,
) -> Vec<*const T> {
    let mut count = 0;
    // SAFETY: `list` returns an array of `count` pointers.
    unsafe {
        let first = list(result, &mut count);
        (0..count).map(|index| *first.add(index)).collect()
    }
}

/// # Safety
/// `error` must be live or null.
unsafe fn check(error: *const rd_kafka_error_t) -> Result<()> {
    // SAFETY: the code of a null error is "no error", so only a live one is described.
    unsafe {
        ensure!(rd_kafka_error_code(error) as i32 == 0, "{}", text(rd_kafka_error_string(error)));
    }
    Ok(())
}

/// # Safety
/// `string` must be a live C string.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: promised by the caller.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
